"""Street addresses and postcodes with a clear shape; the tagger finds the rest. A town mentioned in passing stays."""

from dialoguebert.tasks.anonymizing.rules import (
    A_DIGIT,
    CHINESE,
    HAN,
    LATIN,
    B,
    Rule,
    followed_by,
    preceded_by,
    value_has,
    value_is,
)

STREET_TYPES = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|court|ct|crescent|terrace|parkway|pkwy|highway|hwy"
    "|mews|gardens|grove|close|way|place|pl|square|sq|circle|cir|trail|row|parade|quay|wharf|nagar|marg"
)
STREET = (
    f"{B}[0-9]{{1,6}}[a-z]?(?:[-/][0-9]{{1,4}})?,? (?:(?:[{LATIN}'.-]+|[0-9]+(?:st|nd|rd|th)) ){{1,3}}"
    f"(?:{STREET_TYPES}){B}(?: (?:[ns][ew]?|[ew]|north|south|east|west){B})?"
)
NOT_IN_STREET_NAMES = (
    "minutes?|mins?|hours?|hrs?|miles?|km|days?|weeks?|months?|years?|people|persons?|guests?|[ap]m|o'clock|[kmgt]b"
    "|gigs?|hard|usb|flash|disk|wheel|test|stars?|the|a|an|to|in|on|at|of|for|and|or|is|are|was|my|your|our|this|that"
    "|one|it|i|we|you|they|will|can|from|by|with|but|so|if|no|not|please|same|other|each|either|any|some|best|too|very"
)
"""As in "a 10 minute drive"."""
COMPOUND_STREET = (
    rf"{B}[{LATIN}-]{{3,}}(?:stra(?:ss|ß)e|str\.|weg|gasse|platz|allee|straat|laan|gracht|gatan|vägen|vej|veien|katu)"
    f" [0-9]{{1,4}}[a-z]?{B}"
)
UNIT = rf"{B}(?:apt|apartment|flat|suite|ste|unit|p\.? ?o\.? box)\.? ?(?:no\.? ?|#)?[a-z]?[0-9]{{1,5}}[a-z]?{B}"
IS_A_FLAT_RATE = value_has("^(?:unit|flat|suite)") & (
    followed_by("%|[.][0-9]| (?:fee|rate|percent|dollars?|times|days|weeks)") | preceded_by(f"{B}(?:the|a|this|per) ")
)
BRITISH_POSTCODE = "[a-z]{1,2}[0-9][0-9a-z]? ?[0-9][abd-hjlnp-uw-z]{2}"
CANADIAN_POSTCODE = "[a-z][0-9][a-z] ?[0-9][a-z][0-9]"
IS_A_PRODUCT_OR_HEX = value_is(".*[0-9](?:[gt]b|st|nd|rd|th|hz|lb|ft|hr)|[a-f0-9]+") | preceded_by("[-_/]")
STATES = (
    "AL|AK|AZ|AR|CA|CO|CT|DC|DE|FL|GA|HI|IL|IA|KS|KY|LA|MD|MA|MI|MN|MS|MO|MT|NE|NV|NH|NJ|NM|NY|NC|ND|OH|PA|RI|SC|SD"
    "|TN|TX|UT|VT|VA|WA|WV|WI|WY"
)
TOWN_STATE_ZIP = f"(?:(?:[A-Z][a-z]+ ){{0,2}}[A-Z][a-z]+,? )?{B}(?:{STATES}),? [0-9]{{5}}(?:-[0-9]{{4}})?{B}"

NOT_PLACE = "的了是在到往至址给成为改寄送发住我你您他她请把去于和吗呢吧啊有这那没不就还要从货帮想填写换离"
PLACE = f"[{HAN}&&[^{NOT_PLACE}]]"
NUMBER = "[0-9a-z一二三四五六七八九十-]{1,6}"
REGIONS = f"(?:{PLACE}{{1,6}}?(?:省|市|区|县|镇|乡|街道)|成都市?){{0,4}}"
ROAD = f"{PLACE}{{1,7}}(?:路|街|大道|巷|弄|胡同|村)"
ESTATE = f"{PLACE}{{1,8}}(?:小区|花园|家园|公寓|大厦|广场|中心|苑|园|府|城|湾|庭|里|村|宿舍|大学|学院)"
DOOR = f"(?: ?{PLACE}{{0,8}}? ?{NUMBER} ?(?:号楼|号院|号|栋|幢|座|单元|楼|层|室|房|弄|组|期|段|区))"
CHINESE_ADDRESS = (
    f"{REGIONS}(?:(?:{ROAD}|{ESTATE}){DOOR}+(?: ?[0-9][0-9-]{{2,7}}{B})?|{ESTATE} ?[0-9]{{1,3}}-[0-9-]{{3,7}})"
)
CHINESE_DOOR = f"[0-9]{{1,3}} ?(?:号楼|栋|幢|单元) ?(?:{NUMBER} ?单元)? ?[0-9]{{3,4}}室?"

RULES = [
    Rule("ADDRESS", STREET, ~value_has(f" (?:{NOT_IN_STREET_NAMES}) ") & ~preceded_by("[$£€:.]"), needs=A_DIGIT),
    Rule("ADDRESS", COMPOUND_STREET, needs=A_DIGIT),
    Rule("ADDRESS", UNIT, ~IS_A_FLAT_RATE, needs=A_DIGIT),
    Rule("ADDRESS", f"{B}(?:{BRITISH_POSTCODE}|{CANADIAN_POSTCODE}){B}", ~IS_A_PRODUCT_OR_HEX, needs=A_DIGIT),
    Rule("ADDRESS", TOWN_STATE_ZIP, cased=True, needs=A_DIGIT),
    Rule(
        "ADDRESS", CHINESE_ADDRESS, value_has("[0-9]|栋|幢|单元") & ~followed_by("线|口|出口"), needs=CHINESE
    ),  # not a metro line or exit
    Rule("ADDRESS", CHINESE_DOOR, needs=CHINESE),
]
