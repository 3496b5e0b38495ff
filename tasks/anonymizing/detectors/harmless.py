"""What looks like an id but is not one: prices, quantities, dates, times, versions and error codes."""

from dialoguebert.tasks.anonymizing.rules import (
    OPENS_TURN,
    B,
    followed_by,
    preceded_by,
    prompted_by,
    value_is,
    words,
)

GROUP = r"[a-z]*[0-9][a-z0-9]*"
CODE = (
    rf"(?:\+ ?|\(\+?|{B}(?:[a-z]{{1,5}}[-_/]){{0,2}})?{GROUP}"
    rf"(?:(?:[-._/]| ?\) ?-?| ?\(| - ){GROUP}|[-_][a-z]{{1,3}}{B}| {{1,2}}[0-9]+{B}|[,:][0-9]{{2,3}}{B})*"
)
"""A number or code with all its groups: `+44 (0)20 7946 0381`, `kx-77412-b`, `1,299.99`, `14:03:55`."""

MONTH = r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
DAY, YEAR = "(?:[0-2]?[0-9]|3[01])", "(?:19|20)[0-9]{2}"
NUMERIC_DATE = rf"(?:{YEAR}[-/.]{DAY}[-/.]{DAY}|{DAY}[-/.]{DAY}[-/.](?:{YEAR}|[0-9]{{2}}))"
CLOCK = r"[0-2]?[0-9][:.][0-5][0-9](?::[0-5][0-9](?:[.,][0-9]+)?)?(?:[ap]m|z)?"
CURRENCY = "usd|eur|gbp|cny|rmb|inr|rs|aud|cad|jpy|chf"
UNITS = (
    rf"{CURRENCY}|dollars?|bucks|euros?|pounds?|rupees?|yen|yuan|cents?|points?|pts|miles?|steps|credits|coins|views|users"
    r"|followers|units?|pcs|pieces|items|sheets|copies|rows|records|files|pages|words|people|times|bytes|[kmgt]i?b|[kmg]bps|[kmg]?hz|[mck]?m|kg|g"
    r"|lbs?|oz|ml|mah|k?wh?|v|rpm|dpi|px|btu|lumens|sq|ft|feet|inch(?:es)?|ms|sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|days?|weeks?|months?|years?|[ap]m|x"
)
TECHNICAL = words(
    "error|err|errno|status|http|fault|exception|version|firmware|build|kernel|release|chrome|firefox|ios|android|windows|port"
    "|model|sku|isbn|ean|upc|part|article|batch|flight|train|bug|pid|timestamp|epoch|promo|coupon|discount|line|rfc|iso|size",
    "错误码?|错误代码|报错|版本|型号|货号|航班|车次|优惠码",
)
AMOUNT_CUE = words("price|cost|costs|total|amount|balance|budget|limit|paid|charged|worth|salary|income|mileage|quantity|transfer", "价格?|金额|余额|实付|预算|一共|总共|人均")
ASKS_FOR_AMOUNT = words("how (?:much|many|long|old|far)|what (?:year|time|size)|which year|price|amount|budget|quantity|mileage", "多少钱|几[个件台点]|数量|金额|预算|哪一?年")

IS_AMOUNT = (
    preceded_by(rf"[$€£¥₹￥] ?|{B}(?:{CURRENCY})\.? ?")
    | value_is(rf"(?:{CURRENCY})?[0-9]{{1,3}}(?:,[0-9]{{2,3}})*,[0-9]{{3}}(?:\.[0-9]+)?|[0-9][0-9. ]{{0,8}},[0-9]{{2}}|[0-9]{{1,7}}\.[0-9]{{1,2}}")
    | value_is(rf"[0-9][0-9.]{{0,6}}(?:-[0-9.]{{1,6}})?-?(?:{UNITS}|k|p|st|nd|rd|th)|[0-9]+(?:x[0-9]+)+[a-z]{{0,2}}|(?:{CURRENCY})[0-9.]+")
    | value_is(r"[0-9]{1,8}|[0-9]{1,3}(?:[ .][0-9]{3}){1,2}|[0-9]{1,5}-[0-9]{1,5}")
    & (
        followed_by(rf" ?(?:(?:{UNITS}){B}|[%$€£元块万个件台次米克年分张条人])")
        | preceded_by(AMOUNT_CUE + r"(?: is| was| of|:|[是为])? ?")
        | OPENS_TURN & prompted_by(ASKS_FOR_AMOUNT)
    )
)
IS_TIME = value_is(
    rf"(?:{NUMERIC_DATE}|{CLOCK}|{YEAR}|{DAY}/{DAY})(?:(?:[-t ]| - )(?:{NUMERIC_DATE}|{CLOCK}|{YEAR}|{DAY}/{DAY}|{DAY}))+|{NUMERIC_DATE}|{CLOCK}|{DAY}/(?:{DAY}|{YEAR})"
    rf"|{NUMERIC_DATE}t[0-9:.z]+|1[5-9][0-9]{{11}}"  # the last is an epoch in milliseconds
) | (value_is(rf"(?:{DAY}(?:st|nd|rd|th)? )?{YEAR}") & preceded_by(words(rf"{MONTH}(?: {DAY}(?:st|nd|rd|th)?)?|since|from|year") + ",? "))
IS_TECHNICAL = (
    value_is(r"0x[0-9a-f]+|kb[0-9]{6,7}|cve-[0-9-]+|(?:[a-z]+[-_]){0,2}v?[0-9]{1,3}(?:\.[0-9]{1,5})?\.[0-9]+[a-z]?(?:[-_][a-z0-9.]+)*|[0-9]{1,3}\.[0-9](?:\.[0-9]+)+.*")
    & ~value_is(r"[0-9]{3}\.[0-9]{3}\.[0-9]{3,4}|[0-9]{2}\.[0-9]{3,4}\.[0-9]{3,4}")  # phone numbers
    | preceded_by(TECHNICAL + r"(?: code| number| no\.?| id)?(?: is| was|[:=是为])? ?[#-]?")
    & ~preceded_by(words("land ?line|my line|direct line|phone line") + ".*")
    | OPENS_TURN & prompted_by(words("error|version|model|firmware|build|sku|flight number|promo|coupon", "错误|报错|版本|型号|航班号|车次"))
    & ~prompted_by(words("order|account|booking|phone|card|serial", "订单|手机号|电话"))
)
IS_HARMLESS = IS_AMOUNT | IS_TIME | IS_TECHNICAL
