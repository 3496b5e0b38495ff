"""Emails, personal URLs, network addresses and handles."""

import ipaddress
import re


from dialoguebert.tasks.anonymizing.lexicon import ordinary_words
from dialoguebert.tasks.anonymizing.rules import (
    CLOSES_TURN,
    HAN,
    LATIN,
    OPENS_TURN,
    B,
    Rule,
    followed_by,
    preceded_by,
    prompted_by,
    value_has,
    value_is,
    words,
)

LOCAL = rf"[{LATIN}0-9_](?:[{LATIN}0-9_.+%-]|'[a-z])*"
LABEL = rf"[{LATIN}0-9-]+"
ENDINGS = "com|org|net|edu|gov|io|co|uk|de|fr|cn|in|ca|au|info|biz|me"
PROVIDERS = "gmail|googlemail|hotmail|yahoo|ymail|outlook|icloud|aol|protonmail|rediffmail|foxmail|qq|163|126"
SPELT_DOT = r"(?: dot | ?[\[({<]dot[\])}>] ?| ?点 ?)"
ANY_DOT = rf"(?:{SPELT_DOT}| ?\. ?)"
SPELT_LOCAL = rf"{LOCAL}(?:(?:{SPELT_DOT}| underscore | dash | hyphen ){LOCAL}){{0,4}}(?: [0-9]+)?"
EMAIL_CUE = words("e-?mail|mail", "邮箱|邮件")

URL_TAIL = rf"[^\s<>\"{HAN}。、]*[^\s<>\"'{HAN}。、.,;:!?)\]]"
URL = rf"(?:[a-z]{{2,12}}://|{B}www\.){URL_TAIL}|{B}[a-z0-9-]+(?:\.[a-z0-9-]+)*\.(?:{ENDINGS}|[a-z]{{2}}|example|app|dev)/{URL_TAIL}"
PROFILE_SITES = "facebook|instagram|twitter|x|linkedin|tiktok|weibo|t|wa|paypal|venmo|calendly|fb|linktr|cash|zoom"
IS_PERSONAL_URL = value_has(
    r"://[^/]*@|/[~@]|%40"
    r"|/(?:u|in|users?|people|members?|profiles?|customers?|patients?|authors?|invite|share|shared|s|d|j|space|home)/[^/?]"
    r"|/(?:accounts?|orders?|invoices?|bookings?|tickets?|track|tracking|receipts?|claims?|pay|files?|t|r)/[^/?]*[0-9]"
    r"|[?&#][a-z_-]*(?:token|key|code|sig|signature|auth|session|sid|uid|user|name|mail|phone|order|account|customer|pwd"
    r"|password|secret|tracking|invite|booking)[a-z_-]*="
    rf"|(?:^|[/.])(?:{PROFILE_SITES})\.[a-z]{{2,3}}/."
    r"|[/=][a-z_-]*(?:[0-9]+[a-z_]+){3}[a-z0-9_-]*|[0-9a-f]{8}-[0-9a-f]{4}-"  # a random token
) | preceded_by(
    words("my|our", "我的") + r"[^.!?]{0,20}" + words("profile|page|site|website|blog|portfolio|cv|resume|album|wishlist|registry|github|channel", "主页|博客|网站|相册|简历|空间") + r"[^.!?]{0,25}"
)

OCTET = r"(?:25[0-5]|2[0-4][0-9]|1?[0-9]{1,2})"
VERSION_CUE = words("v|ver|version|versions|firmware|build|release|kernel|driver|update|upgrade[d]?|patch|chrome|section", "版本号?|固件|升级到")
NETWORKS = (
    r"user ?name|user id|userid|login name|screen name|handle|nick(?:name)?|gamer ?tag|psn(?: id)?|ign|wechat|weixin|wx|vx"
    r"|instagram|insta|ig|twitter|telegram|discord|skype|snapchat|snap|tiktok|reddit|venmo|steam|github|line id|login"
)
HANDLE_CUE = words(NETWORKS, "微信号?|用户名|昵称|账号|抖音号?|微博|旺旺号?|小红书号?|会员名")
HANDLE = rf"[{LATIN}0-9_](?:[{LATIN}0-9_.#-]*[{LATIN}0-9_])?"
NOT_MENTIONS = "all|here|everyone|channel|media|import|param|override|property|types|echo|home|work|noon|night|the"


def is_ipv6(text: str) -> bool:
    try:
        return not ipaddress.IPv6Address(text).is_loopback and sum(map(str.isdigit, text)) > 2
    except ValueError:
        return False


def is_coined(token: str) -> bool:
    """Not a word, nor words joined by hyphens."""
    return len(token) > 2 and not all(part in ordinary_words() for part in re.split("[-']", token))


RULES = [
    Rule("URL", URL, IS_PERSONAL_URL),
    Rule("EMAIL", rf"{LOCAL}@{LABEL}(?:\.{LABEL})*\.[a-z]{{2,}}", ~value_has(r"^git@|@[23]x\.")),
    Rule("EMAIL", rf"{LOCAL} ?@ ?(?:(?:{PROVIDERS}){B}(?:[ ,.]{{1,3}}(?:{ENDINGS}){B})*|{LABEL}(?:(?:{ANY_DOT}|,)(?:{LABEL}\.)?(?:{ENDINGS}){B})+)", ~value_has("^git@")),
    Rule(
        "EMAIL",
        rf"{SPELT_LOCAL}(?: at | ?[\[({{<]at[\])}}>] ?|#| ?艾特 ?){LABEL}(?:{ANY_DOT}{LABEL}){{0,2}}{ANY_DOT}(?:{ENDINGS}){B}",
        # "Look at example.com" is no address.
        value_has(rf" dot |[\[({{<#点]|^[^ ]*[0-9._]|{B}(?:{PROVIDERS})\.")
        | preceded_by(EMAIL_CUE + r"(?: address)?(?: is|:)? ?")
        | (OPENS_TURN & prompted_by(EMAIL_CUE)),
    ),
    Rule("EMAIL", rf"{LOCAL}(?: [0-9]+)?(?: at)? ?(?:g ?mail|hotmail|yahoo|rediffmail|outlook|icloud) ?com{B}"),
    Rule(
        "IP",
        rf"{B}(?:{OCTET}\.){{3}}{OCTET}{B}",
        ~value_is(r"(?:127|0|255)\..*|8\.8\.[48]\.[48]|1\.1\.1\.1|192\.168\.[01]\.(?:1|254)")
        & ~preceded_by(rf"[0-9]\.|{VERSION_CUE}(?: is| to| from|:)? ?")
        & ~followed_by(r"\.[0-9]")
        & (~(prompted_by(VERSION_CUE) | value_is(r"[0-9]\.[0-9]{1,2}\.[0-9]{1,2}\.[0-9]+")) | preceded_by(words("ip") + ".*") | prompted_by(words("ip"))),
    ),
    Rule("IP", rf"{B}[0-9a-f]{{1,4}}(?:::?[0-9a-f]{{1,4}}){{2,7}}(?:::)?", valid=is_ipv6),
    Rule("IP", rf"{B}[0-9a-f]{{2}}(?:[:-][0-9a-f]{{2}}){{5}}{B}"),  # a MAC address
    Rule(
        "HANDLE",
        f"@{HANDLE}",
        ~preceded_by("[a-z0-9]") & ~value_is(rf"@(?:{NOT_MENTIONS}|[0-9.]{{1,4}}[a-z]{{0,3}}|.)") & ~followed_by(r"[/(]"),
    ),
    Rule("HANDLE", rf"@[{HAN}][{HAN}a-z0-9_-]{{1,11}}", followed_by(r"[\s,:]|$") & ~value_has("所有人|全体")),
    Rule("HANDLE", HANDLE, before=r"(?:^|\s)/?u/"),
    Rule("HANDLE", rf"{B}[a-z][a-z0-9_.]+#[0-9]{{4}}{B}", ~value_has("^(?:bug|issue|pr|error)#")),
    Rule("HANDLE", HANDLE, ~value_is("[0-9]{1,4}|id"), HANDLE_CUE + r"(?: (?:name|id|handle|account|tag))?(?: is | was |'s |[:=是为叫] ?| as )[\"']?", is_coined),
    Rule("HANDLE", HANDLE, value_has("[a-z].*[0-9_]|_|[a-z][.][a-z]{4}") | preceded_by(f"[{HAN}] ?") & ~value_is("[0-9]{1,4}|id|app"), HANDLE_CUE + " ?(?:at |as |it'?s )?"),
    Rule("HANDLE", HANDLE, CLOSES_TURN & prompted_by(HANDLE_CUE) & ~value_is("[0-9]{1,4}|ok|idk|nope|yep|hmm+"), r"^(?:it'?s |it is |sure,? )?", is_coined),
    Rule("HANDLE", HANDLE, value_has("[0-9_.]"), words("logged in|log in|signed in|sign in|registered|play|go") + " (?:as|by|under) "),
]
