"""Links that lead to a person or carry a token. Links to public pages stay."""

import polars as pl

from dialoguebert.tasks.anonymizing.lexicon import holds_name, lexicon
from dialoguebert.tasks.anonymizing.rules import HAN, B, Rule, preceded_by, prompted_by, value_has, words

TAIL = rf"[^\s<>\"{HAN}。、]*[^\s<>\"'{HAN}。、.,;:!?)\]]"
BARE_HOST = r"[a-z0-9-]+(?:\.[a-z0-9-]+)*\.(?:com|org|net|edu|gov|info|biz|example|app|dev|[a-z]{2})"
URL = rf"(?:[a-z]{{2,12}}://|{B}www\.|{B}{BARE_HOST}/){TAIL}"
A_LINK = r"/|www\."

WITH_LOGIN = "://[^/]*@|/[~@]|%40"
OF_A_PERSON = (
    "/(?:u|in|users?|people|members?|profiles?|customers?|patients?|authors?|seller|host|home|space|registry|wishlist"
    "|invite|share|shared|s|d|j)/[^/?]"
)
OF_A_RECORD = (
    "/(?:accounts?|orders?|invoices?|bookings?|tickets?|track|tracking|receipts?|claims?|pay|files?|t|r)/[^/?]*[0-9]"
)
WITH_PARAMETER = (
    "[?&#][a-z_-]*(?:token|key|code|sig|auth|session|sid|uid|user|name|mail|phone|order|account|customer|pwd|password"
    "|secret|tracking|invite|booking)[a-z_-]*="
)
ON_A_PROFILE_SITE = (
    "(?:^|[/.])(?:facebook|instagram|twitter|x|linkedin|tiktok|weibo|t|wa|paypal|venmo|calendly|fb|linktr|cash|zoom)"
    r"\.[a-z]{2,3}/."
)
WITH_RANDOM_TOKEN = "[/=][a-z_-]*(?:[0-9]+[a-z_]+){3}|[0-9a-f]{8}-[0-9a-f]{4}-"
OWN_PAGE = words(
    "listing|profile|page|site|website|blog|portfolio|cv|resume|album|wishlist|registry|github|channel",
    "主页|博客|网站|相册|简历|空间",
)

SHAPES = [WITH_LOGIN, OF_A_PERSON, OF_A_RECORD, WITH_PARAMETER, ON_A_PROFILE_SITE, WITH_RANDOM_TOKEN]
SUBDOMAIN = pl.col("value").str.extract(r"^(?:[a-z]+://)?(?:www\.)?([a-z]{9,})[0-9]*\.[a-z0-9-]{4,}\.")
PATH = pl.col("value").str.extract("[^:/]/(.*)").fill_null("")

IS_PERSONAL = (
    value_has("|".join(SHAPES))
    | holds_name(PATH)
    | ~SUBDOMAIN.is_in(lexicon()["word"].implode()).fill_null(True)
    | preceded_by(words("my", "我的") + "[^.!?]{0,20}" + OWN_PAGE + "[^.!?]{0,25}")
    | prompted_by(words("your", "[你您]的") + "[^.!?]{0,20}" + OWN_PAGE)
)

RULES = [Rule("URL", URL, IS_PERSONAL, needs=A_LINK)]
