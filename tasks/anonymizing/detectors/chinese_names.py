"""Chinese names: a family name and one or two characters, where a cue or the characters themselves say so."""

import numpy as np
import polars as pl

from dialoguebert.tasks.anonymizing.lexicon import is_listed
from dialoguebert.tasks.anonymizing.rules import (
    CHINESE,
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
from dialoguebert.tasks.anonymizing.scan import Scan

FAMILIES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢"
    "姚沈钟姜崔谭陆范汪廖石金韦贾夏付傅方邹熊白孟秦邱侯江尹薛闫阎段雷龙黎史陶贺毛郝顾龚邵万覃武钱戴严莫孔"
    "向常汤康易乔赖文施洪辛柯庄温季鲁葛伍聂章岳翟殷詹申欧耿关兰焦俞左柳甘祝包宁尚符舒阮纪梅童凌毕单裴霍涂"
    "苗谷盛曲翁冉骆蓝路游靳管柴蒙鲍华喻祁蒲房滕屈饶解牟艾尤穆农司卓古吉缪简车项连芦麦褚娄窦戚岑景党宫费卜"
    "冷晏席卫米柏宗瞿桂佟应臧闵苟邬边卞姬仇栾隋商刁沙荣巫寇桑郎甄丛仲虞敖巩佘池查麻苑迟邝封谈匡鞠惠荆乐冀"
    "郁胥南班储栗燕楚鄢谌奚粟冼蔺盘满闻厉伊仝邢倪齐牛安颜樊萧乌邰宓慕容蔚阙湛裘郜戈芮井尉宣禹狄贝張劉陳楊"
    "黃趙吳孫馬羅鄭謝許韓鄧馮蕭葉蘇呂盧鍾賴莊"
)
DOUBLE_FAMILIES = "欧阳|司马|上官|诸葛|司徒|东方|皇甫|夏侯|慕容|令狐|公孙|长孙|宇文|尉迟|端木|南宫"
FAMILY = f"(?:{DOUBLE_FAMILIES}|[{FAMILIES}])"
NEVER_GIVEN = (
    "的了吗呢吧啊呀哦么是在我你您他她它们这那哪个不没要想把被给跟与就都也还很太请说问让帮到去买"
    "卖收寄送订打找过着上下号码电话手机身份地址麻烦谢先女师老已因为所但如果"
)
COMMON = 120
"""The first so many family names are the usual ones. A rarer one needs a cue."""
PLACE_ENDINGS = "路街店区园寺湖村镇桥馆楼酒饭宫门殿坊庄菜峡"
TITLE = "先生|女士|小姐|太太|老师|师傅|经理|医生|阿姨|同学|主任|律师|教授|老板"
SURE_CUE = (
    "我叫|[他她]叫|名字|姓名|全名|户名|户主|机主|署名|名叫|签名|乘客|患者"
    "|(?:收件|收货|寄件|发件|联系|乘车|乘机|入住|持卡|开户|收款|投保|被保|受益|申请|签收|取件|预订|就诊|负责)人"
)
LIKELY_CUE = (
    "我是|的是|本人|客服|专员|骑手|快递员|司机|同事|朋友|老公|老婆|妻子|丈夫|爱人|儿子|女儿|孩子|妈妈?|爸爸?|父亲|母亲"
    "|经理|师傅|医生|老师|转告|[写给找帮叫]|改成|联系|谢谢"
)
CUE_AFTER = f"{TITLE}|[ ,]?[您你]好|本人|收$|[ ,:]*(?:电话|手机|1[3-9][0-9])|的(?:订单|账|名|快递|手机|身份证)"
ASKS = "称呼|贵姓|姓名|名字|叫什么|哪位|(?:收件|收货|联系|入住|乘车|乘机)人|户名|" + words("name")


def is_word(*parts: pl.Expr) -> pl.Expr:
    return is_listed(pl.concat_str(parts), "ordinary")


def is_name() -> pl.Expr:
    """The weaker the cue, the more a candidate must look like a name and unlike its neighbours' words."""
    value, family, given = map(pl.col, ("value", "family", "given"))
    typical = given.str.split("").list.eval(is_listed(pl.element(), "given")).list.all()
    no_word = ~is_word(value) & ~is_word(family, given.str.head(1))
    starts_cleanly = ~is_word(pl.col("left").str.tail(1), value.str.head(1))
    ends_cleanly = ~is_word(value.str.tail(1), pl.col("right").str.head(1)) | followed_by(TITLE)
    stops = followed_by(f"[^{HAN}]|$|[{NEVER_GIVEN}和]")

    sure = preceded_by(f"(?:{SURE_CUE}|{B}name is|this is)(?:是|叫|为|写|填|改成|改为|换成|[ :])*")
    sure |= OPENS_TURN & prompted_by(ASKS) & stops
    likely = preceded_by(f"(?:{LIKELY_CUE})[是 :]?")
    likely |= starts_cleanly & (preceded_by("[0-9]{4}[室号]?[ ,]*") | followed_by(CUE_AFTER) | OPENS_TURN & CLOSES_TURN)
    usual = value.str.contains(f"^(?:[{FAMILIES[:COMMON]}]|{DOUBLE_FAMILIES})..$") & ~is_word(given)
    no_place = ~value.str.contains(f"[{PLACE_ENDINGS}]$") & ~followed_by(f"[{PLACE_ENDINGS}]|大[道街厦]")
    return (
        sure & (typical & ~is_word(value) & (stops | ends_cleanly) | stops & no_word)
        | likely & typical & no_word & (stops | ends_cleanly)
        | usual & typical & no_word & no_place & starts_cleanly & ends_cleanly
    )


def full_names(scan: Scan) -> pl.DataFrame:
    """Tries each family name with two characters after it, and with one, and keeps the longer that holds."""
    if not len(scan.having(CHINESE)):
        return pl.DataFrame(schema=SPANS)
    found = scan.occurrences(pl.Series([*FAMILIES, *DOUBLE_FAMILIES.split("|")]).unique(), scan.having(CHINESE))
    turn, start, middle = (found[name].to_numpy() for name in ("turn", "start", "end"))
    options = []
    for size in (2, 1):
        fits = np.flatnonzero(middle + size <= scan.lower.offsets[turn + 1])
        given = pl.Series(scan.lower.slices(middle[fits], middle[fits] + size))
        fits = fits[given.str.contains(f"^[{HAN}&&[^{NEVER_GIVEN}]]+$").to_numpy()]
        spans = scan.spans(turn[fits], start[fits], middle[fits] + size)
        options.append(spans.with_columns(family=found["value"].gather(fits), given=pl.col("value").str.tail(size)))
    names = pl.concat(options).filter(is_name()).unique("start", keep="first", maintain_order=True)
    return names.select("turn", "start", "end", kind=pl.lit("NAME")).cast(SPANS)


def titled(scan: Scan) -> pl.DataFrame:
    """The family name in 王先生, unless it ends another word, as 于 does in 关于先生."""
    found = scan.matches(f"{FAMILY}(?:{TITLE})", turns=scan.having(CHINESE))
    if len(found):
        found = found.filter(~is_word(pl.col("left").str.tail(1), pl.col("value").str.head(1)))
    return found.select("turn", "start", end=pl.col("end") - 2, kind=pl.lit("NAME")).cast(SPANS)


RULES: list[Detector] = [
    full_names,
    titled,
    Rule("NAME", FAMILY, before="(?:我|免贵|本人|[他她])姓", needs=CHINESE),
    Rule("NAME", f"[{HAN}]{{2,5}}(?:·[{HAN}]{{2,6}})+", before=f"(?:{SURE_CUE})[是叫为: ]*", needs=CHINESE),
]
