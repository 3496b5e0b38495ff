"""What looks like an id but is not one: prices, quantities, dates, times, versions and error codes."""

from dialoguebert.tasks.anonymizing.rules import (
    DIGITS,
    OPENS_TURN,
    B,
    followed_by,
    preceded_by,
    prompted_by,
    value_is,
    words,
)

MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?)"
)
DAY, YEAR = "(?:[0-2]?[0-9]|3[01])", "(?:19|20)[0-9]{2}"
NTH = f"{DAY}(?:st|nd|rd|th)?"
NUMERIC_DATE = f"(?:{YEAR}[-/.]{DAY}[-/.]{DAY}|{DAY}[-/.]{DAY}[-/.](?:{YEAR}|[0-9]{{2}}))"
CLOCK = "[0-2]?[0-9][:.][0-5][0-9](?::[0-5][0-9](?:[.,][0-9]+)?)?(?:[ap]m|z)?"
MOMENT = f"(?:{NUMERIC_DATE}|{CLOCK}|{DAY}/(?:{DAY}|{YEAR}))"
HOURS = "[0-2][0-9][03]0-[0-2][0-9][03]0"
EPOCH_MILLISECONDS = "1[5-9][0-9]{11}"

IS_TIME = value_is(
    f"{MOMENT}|(?:{MOMENT}|{YEAR})(?:(?:[-t ,]| - )(?:{MOMENT}|{YEAR}|{DAY}))+|{EPOCH_MILLISECONDS}|{HOURS}"
) | value_is(f"(?:{NTH} )?{YEAR}") & preceded_by(words(f"{MONTH}(?: {NTH})?|since|from|year") + ",? ")

CURRENCY = "usd|eur|gbp|cny|rmb|inr|rs|aud|cad|jpy|chf"
UNITS = (
    f"{CURRENCY}|dollars?|bucks|euros?|pounds?|rupees?|yen|yuan|cents?|points?|pts|miles?|steps|credits|coins|views"
    "|users|followers|units?|pcs|pieces|items|sheets|copies|rows|records|files|pages|words|people|times|bytes"
    "|[kmgt]i?b|[kmg]bps|[kmg]?hz|[mck]?m|kg|g|lbs?|oz|ml|mah|k?wh?|v|rpm|dpi|px|btu|lumens|sq|ft|feet|inch(?:es)?"
    "|ms|sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?|weeks?|months?|years?|[ap]m|x"
)
AMOUNT_CUE = words(
    "price|cost|costs|total|amount|balance|budget|limit|paid|charged|worth|salary|income|mileage|quantity|transfer",
    "价格?|金额|余额|实付|预算|一共|总共|人均",
)
ASKS_FOR_AMOUNT = words(
    "how (?:much|many|long|old|far)|what (?:year|time|size)|which year|price|amount|budget|quantity|mileage",
    "多少钱|几[个件台点]|数量|金额|预算|哪一?年",
)
WITH_SEPARATORS = r"[0-9]{1,3}(?:,[0-9]{2,3})*,[0-9]{3}(?:\.[0-9]+)?|[0-9][0-9. ]{0,8},[0-9]{2}|[0-9]{1,7}\.[0-9]{1,2}"
WITH_UNIT = rf"[0-9][0-9.]{{0,6}}(?:-[0-9.]{{1,6}})?-?(?:{UNITS}|k|p|st|nd|rd|th)|(?:{CURRENCY})[0-9.,]+"
DIMENSIONS = "[0-9]+(?:x[0-9]+)+[a-z]{0,2}|[0-9]{3}/[0-9]{2}(?:r[0-9]{2})?|r[12][0-9]"  # the last two are a tyre's
COUNT_OR_RANGE = "[0-9]{1,8}|[0-9]{1,3}(?:[ .][0-9]{3}){1,2}|[0-9]{1,5}-[0-9]{1,5}"
IS_MEASURED = (
    followed_by(f" ?(?:(?:{UNITS}){B}|[%$€£元块万个件台次米克年分张条人])")
    | preceded_by(AMOUNT_CUE + "(?: is| was| of|:|[是为])? ?")
    | followed_by(f" (?:to|and|or) [0-9]+ ?(?:{UNITS}){B}")
    | OPENS_TURN & prompted_by(ASKS_FOR_AMOUNT)
)

IS_AMOUNT = (
    preceded_by(rf"[$€£¥₹￥] ?|{B}(?:{CURRENCY})\.? ?") & (DIGITS < 10)
    | value_is(f"{WITH_SEPARATORS}|{WITH_UNIT}|{DIMENSIONS}")
    | value_is(COUNT_OR_RANGE) & IS_MEASURED
)

VERSION = (
    r"(?:[a-z]+[-_]){0,2}v?[0-9]{1,3}(?:\.[0-9]{1,5})?\.[0-9]+[a-z]?(?:[-_][a-z0-9.]+)*"
    r"|[0-9]{1,3}\.[0-9](?:\.[0-9]+)+(?:[-_][a-z0-9.]+)*|(?:[0-9]{2} )?[0-9]{2}h[12]"
)
DOTTED_PHONE = r"[0-9]{3}\.[0-9]{3}\.[0-9]{3,4}|[0-9]{2}\.[0-9]{3,4}\.[0-9]{3,4}"
TECHNICAL_CUE = words(
    "error|err|errno|status|http|fault|exception|version|firmware|build|kernel|release|chrome|firefox|ios|android"
    "|windows|port|model|sku|isbn|ean|upc|part|article|batch|flight|train|bug|pid|timestamp|epoch|promo|coupon"
    "|discount|rfc|iso|size|sqlstate",
    "错误码?|错误代码|报错|版本|型号|货号|航班|车次|优惠码",
)
ASKS_FOR_TECHNICAL = words(
    "error|version|model|firmware|build|sku|flight number|promo|coupon|(?:reason|decline|status|fault) code",
    "错误|报错|版本|型号|航班号|车次",
)
ASKS_FOR_PERSONAL = words("order|account|booking|phone|card|serial|your number", "订单|手机号|电话")

IS_TECHNICAL = (
    value_is(f"0x[0-9a-f]+|kb[0-9]{{6,7}}|cve-[0-9-]+|{VERSION}|255[.].*") & ~value_is(DOTTED_PHONE)
    | preceded_by(TECHNICAL_CUE + r"(?: code| number| no\.?| id)?(?: is| was|[:=是为])? ?[#-]?")
    | OPENS_TURN & prompted_by(ASKS_FOR_TECHNICAL) & ~prompted_by(ASKS_FOR_PERSONAL)
)
