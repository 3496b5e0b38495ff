"""Chinese names: a family name and one or two characters, where a cue or the characters themselves say so."""

import numpy as np
import polars as pl

from dialoguebert.tasks.anonymizing.lexicon import words_that_are
from dialoguebert.tasks.anonymizing.rules import (
    CLOSES_TURN,
    HAN,
    OPENS_TURN,
    SPANS,
    B,
    Detector,
    Rule,
    followed_by,
    preceded_by,
    prompted_by,
    words,
)
from dialoguebert.tasks.anonymizing.scan import HAN as HAN_CLASS
from dialoguebert.tasks.anonymizing.scan import Scan

FAMILIES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付傅方邹熊白孟秦邱侯"
    "江尹薛闫阎段雷龙黎史陶贺毛郝顾龚邵万覃武钱戴严莫孔向常汤康易乔赖文施洪辛柯庄温季鲁葛伍聂章岳翟殷詹申欧耿关兰焦俞左柳甘祝包宁尚符舒阮纪梅童凌毕单裴霍涂"
    "苗谷盛曲翁冉骆蓝路游靳管柴蒙鲍华喻祁蒲房滕屈饶解牟艾尤穆农司卓古吉缪简车项连芦麦褚娄窦戚岑景党宫费卜冷晏席卫米柏宗瞿桂佟应臧闵苟邬边卞姬仇栾隋商刁沙荣"
    "巫寇桑郎甄丛仲虞敖巩佘池查麻苑迟邝封谈匡鞠惠荆乐冀郁胥南班储栗燕楚鄢谌奚粟冼蔺盘满闻厉伊仝邢倪齐牛安颜樊萧柴乌邰宓慕容蔚阙湛裘郜戈芮井尉宣禹狄贝"
    "張劉陳楊黃趙吳孫馬羅鄭謝許韓鄧馮蕭葉蘇呂盧鍾賴莊"
)
FAMILY = f"(?:欧阳|司马|上官|诸葛|司徒|东方|皇甫|夏侯|慕容|令狐|公孙|长孙|宇文|尉迟|端木|南宫|[{FAMILIES}])"
NEVER_GIVEN = "的了吗呢吧啊呀哦么是在我你您他她它们这那哪个不没要想把被给跟与就都也还很太请说问让帮到去买卖收寄送订打找过着上下号码电话手机身份地址麻烦谢先女师老已因为所但如果"
TITLE = "先生|女士|小姐|太太|老师|师傅|经理|医生|阿姨|同学|主任|律师|教授|老板"
SURE_CUE = (
    "我叫|[他她]叫|名字|姓名|全名|户名|户主|机主|署名|名叫|签名"
    "|(?:收件|收货|寄件|发件|联系|乘车|乘机|入住|持卡|开户|收款|投保|被保|受益|申请|签收|取件|预订|就诊|负责|紧急联系)人|乘客|患者"
)
LIKELY_CUE = "我是|本人|客服|专员|骑手|快递员|司机|同事|朋友|老公|老婆|妻子|丈夫|爱人|儿子|女儿|孩子|妈妈?|爸爸?|父亲|母亲|经理|师傅|医生|老师|转告|[写给找帮叫]|改成|联系|谢谢"
ASKS = "称呼|贵姓|姓名|名字|叫什么|哪位|(?:收件|收货|联系|入住|乘车|乘机)人|户名|" + words("name")


def full_names(scan: Scan) -> pl.DataFrame:
    """Tries each family name with two characters after it, and with one, and keeps the longer that holds."""
    if not (scan.classes == HAN_CLASS).any():
        return pl.DataFrame(schema=SPANS)
    families = pl.Series([*FAMILIES, *FAMILY.removeprefix("(?:").split("|")[:-1]]).unique()
    found = scan.occurrences(families)
    turn, start, middle = (found[name].to_numpy() for name in ("turn", "start", "end"))
    options = []
    for size in (2, 1):
        fits = np.flatnonzero(middle + size <= scan.lower.offsets[turn + 1])
        given = pl.Series(scan.lower.slices(middle[fits], middle[fits] + size))
        fits = fits[given.str.contains(f"^[{HAN}&&[^{NEVER_GIVEN}]]+$").to_numpy()]
        options.append(scan.spans(turn[fits], start[fits], middle[fits] + size).with_columns(given=pl.col("value").str.tail(size)))

    value, given, ordinary = pl.col("value"), pl.col("given"), words_that_are("ordinary").implode()
    typical = given.str.contains(f"^[{''.join(words_that_are('given').filter(words_that_are('given').str.contains(f'^[{HAN}]$')))}]+$")
    is_word = value.is_in(ordinary) | value.str.head(2).is_in(ordinary)
    starts_inside_word = (pl.col("left").str.tail(1) + value.str.head(1)).is_in(ordinary)
    ends_inside_word = (value.str.tail(1) + pl.col("right").str.head(1)).is_in(ordinary) & ~followed_by(TITLE)
    ends = followed_by(f"[^{HAN}]|$|[{NEVER_GIVEN}和]")
    sure = preceded_by(rf"(?:{SURE_CUE}|{B}name is|this is)(?:是|叫|为|写|填|改成|改为|换成|[ :])*") | OPENS_TURN & prompted_by(ASKS) & ends
    likely = (
        preceded_by(f"(?:{LIKELY_CUE})[是 :]?|[0-9]{{4}}[室号]?[ ,]*")
        | followed_by(f"{TITLE}|[ ,]?(?:您好|你好)|本人|收$|[ ,:]*(?:电话|手机|1[3-9][0-9])|的(?:订单|账|名|快递|手机|身份证)")
        | OPENS_TURN & CLOSES_TURN
    )
    is_name = (
        sure & ~value.is_in(ordinary) & (typical | ends & ~is_word) & (ends | ~ends_inside_word)
        | likely & typical & ~is_word & (~starts_inside_word | preceded_by(LIKELY_CUE)) & (ends | ~ends_inside_word)
        | typical & (given.str.len_chars() == 2) & ~is_word & ~given.is_in(ordinary) & ~starts_inside_word & ~ends_inside_word
        & ~followed_by("[路街店区园寺山湖村镇桥馆楼酒饭宫]|大[道街厦]")
    )
    names = pl.concat(options).filter(is_name).unique("start", keep="first", maintain_order=True)
    return names.select("turn", "start", "end", kind=pl.lit("NAME")).cast(SPANS)


def titled(scan: Scan) -> pl.DataFrame:
    """The family name in 王先生, unless it ends another word, as in 联系方 or 关于."""
    found = scan.matches(f"{FAMILY}(?:{TITLE})")
    ends_word = (pl.col("left").str.tail(1) + pl.col("value").str.head(1)).is_in(words_that_are("ordinary").implode())
    return found.filter(~ends_word).select("turn", "start", end=pl.col("end") - 2, kind=pl.lit("NAME")).cast(SPANS)


RULES: list[Detector] = [
    full_names,
    titled,
    Rule("NAME", FAMILY, before="(?:我|免贵|本人|[他她])姓"),
    Rule("NAME", f"[{HAN}]{{2,5}}(?:·[{HAN}]{{2,6}})+", before=f"(?:{SURE_CUE})[是叫为: ]*"),
]
