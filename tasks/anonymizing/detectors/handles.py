"""User names, on the product itself or on a social network."""

import polars as pl

from dialoguebert.tasks.anonymizing.lexicon import holds_name
from dialoguebert.tasks.anonymizing.rules import (
    CLOSES_TURN,
    HAN,
    IS_COINED,
    LATIN,
    B,
    Rule,
    followed_by,
    preceded_by,
    value_has,
    value_is,
    words,
)

HANDLE = f"[{LATIN}0-9_](?:[{LATIN}0-9_.#-]*[{LATIN}0-9_])?"
CUE = words(
    "user ?name|user id|userid|login name|screen name|handle|nick(?:name)?|gamer ?tag|psn(?: id)?|ign|wechat|weixin|wx"
    "|vx|instagram|insta|ig|twitter|telegram|discord|skype|snapchat|snap|tiktok|reddit|venmo|steam|github"
    "|line id|login",
    "微信号?|用户名|昵称|账号|抖音号?|微博|旺旺号?|小红书号?|会员名",
)
NOT_MENTIONS = "all|here|everyone|channel|media|import|param|override|property|types|echo|home|work|noon|night|the"

IS_MENTION = ~preceded_by("[a-z0-9]@") & ~followed_by("[/(]") & ~value_is(f"{NOT_MENTIONS}|[0-9.]{{1,4}}[a-z]{{0,3}}|.")
IS_NO_WORD = IS_COINED & ~value_is("[0-9]{1,4}|..?")
LOOKS_LIKE_ONE = value_has("[a-z].*[0-9_]|_|[a-z][.][a-z]{4}") | preceded_by(f"[{HAN}] ?") & IS_NO_WORD

RULES = [
    Rule("HANDLE", HANDLE, IS_MENTION, before="@", needs="@"),
    Rule(
        "HANDLE",
        f"[{HAN}][{HAN}a-z0-9_-]{{1,11}}",
        followed_by(r"[\s,:]|$") & ~value_has("所有人|全体"),
        before="@",
        needs="@",
    ),
    Rule("HANDLE", f"{B}[a-z]+(?:_[a-z]+)+[0-9]*{B}", holds_name(pl.col("value")) & ~preceded_by("[/.]"), needs="_"),
    Rule("HANDLE", HANDLE, before=r"(?:^|\s)/?u/", needs="u/"),
    Rule("HANDLE", f"{B}[a-z][a-z0-9_.]+#[0-9]{{4}}{B}", ~value_has("^(?:bug|issue|pr|error)#"), needs="#"),
    Rule(
        "HANDLE",
        HANDLE,
        IS_NO_WORD,
        before=CUE + "(?: (?:name|id|handle|account|tag))?(?: is | was |'s |[:=是为叫] ?| as )[\"']?",
        needs=CUE,
    ),
    Rule("HANDLE", HANDLE, LOOKS_LIKE_ONE, before=CUE + " ?(?:at |as |it'?s )?", needs=CUE),
    Rule("HANDLE", HANDLE, IS_NO_WORD & CLOSES_TURN, before="^(?:it'?s |it is |sure,? )?", asked=CUE),
    Rule(
        "HANDLE",
        HANDLE,
        value_has("[0-9_.]"),
        before=words("logged in|log in|signed in|sign in|registered|play") + " (?:as|under) ",
        needs=" as | under ",
    ),
]
