"""Street addresses and postcodes. A town that is mentioned in passing stays."""

from dialoguebert.tasks.anonymizing.rules import HAN, LATIN, B, Rule, followed_by, preceded_by, value_has, value_is

STREETS = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|court|ct|crescent|terrace|parkway|pkwy|highway|hwy|mews|gardens"
    "|grove|close|way|place|pl|square|sq|circle|cir|trail|row|parade|quay|wharf|nagar|marg"
)
EVERYDAY = (
    "minutes?|mins?|hours?|hrs?|miles?|km|days?|weeks?|months?|years?|people|persons?|guests?|[ap]m|o'clock|[kmgt]b|hard|usb|flash|disk|wheel|test|star|stars"
    "|the|a|an|to|in|on|at|of|for|and|or|is|are|was|my|your|our|this|that|one|it|i|we|you|they|will|can|from|by|with|but|so|if|no|not|please|same|other|each|either|any|some|best|first|too|very"
)
"""These stand between a number and a word like "drive" in ordinary sentences, and not in the names of streets."""
STREET = rf"{B}[0-9]{{1,6}}[a-z]?(?:[-/][0-9]{{1,4}})?,? (?:(?:[{LATIN}'.-]+|[0-9]+(?:st|nd|rd|th)) ){{1,3}}(?:{STREETS}){B}(?: (?:n|s|e|w|ne|nw|se|sw|north|south|east|west){B})?"
COMPOUND_STREET = rf"{B}[{LATIN}-]{{3,}}(?:stra(?:ss|ß)e|str\.|weg|gasse|platz|allee|straat|laan|gracht|gatan|vägen|vej|veien|katu|kuja) [0-9]{{1,4}}[a-z]?{B}"
UNIT = rf"{B}(?:apt|apartment|flat|suite|ste|unit|p\.? ?o\.? box)\.? ?(?:no\.? ?|#)?[a-z]?[0-9]{{1,5}}[a-z]?{B}"
STATES = (
    "AL|AK|AZ|AR|CA|CO|CT|DC|DE|FL|GA|HI|IL|IA|KS|KY|LA|MD|MA|MI|MN|MS|MO|MT|NE|NV|NH|NJ|NM|NY|NC|ND|OH|PA|RI|SC|SD|TN|TX|UT|VT|VA|WA|WV|WI|WY"
)
NOT_PLACE = "的了是在到往至址给成为改寄送发住我你您他她请把去于和吗呢吧啊有这那没不就还要从货帮想填写换离"
PLACE = f"[{HAN}&&[^{NOT_PLACE}]]"
NUMBER = "[0-9a-z一二三四五六七八九十-]{1,6}"
REGION = f"(?:{PLACE}{{1,6}}?(?:省|市|区|县|镇|乡|街道)|成都市?)"
ROAD = f"{PLACE}{{1,7}}(?:路|街|大道|巷|弄|胡同|村)"
ESTATE = f"{PLACE}{{1,8}}(?:小区|花园|家园|公寓|大厦|广场|中心|苑|园|府|城|湾|庭|里|村|宿舍|大学|学院)"
DOOR = f"(?: ?{PLACE}{{0,8}}? ?{NUMBER} ?(?:号楼|号院|号|栋|幢|座|单元|楼|层|室|房|弄|组|期|段|区))"

RULES = [
    Rule("ADDRESS", STREET, ~value_has(rf" (?:{EVERYDAY}) ") & ~preceded_by(r"[$£€:.]")),
    Rule("ADDRESS", COMPOUND_STREET),
    Rule("ADDRESS", UNIT, ~(value_has("^(?:unit|flat|suite)") & (followed_by(r"[.%][0-9]| (?:fee|rate|percent|dollars?|times|days|weeks)") | preceded_by(r"(?:the|a|this|per) ")))),
    Rule("ADDRESS", rf"{B}(?:[a-z]{{1,2}}[0-9][0-9a-z]? ?[0-9][abd-hjlnp-uw-z]{{2}}|[a-z][0-9][a-z] ?[0-9][a-z][0-9]){B}", ~value_is(".*[0-9](?:[gt]b|st|nd|rd|th|hz|lb|ft|hr)|[a-f0-9]+") & ~preceded_by("[-_/]")),
    Rule("ADDRESS", rf"(?:(?:[A-Z][a-z]+ ){{0,2}}[A-Z][a-z]+,? )?{B}(?:{STATES}),? [0-9]{{5}}(?:-[0-9]{{4}})?{B}", cased=True),
    Rule(
        "ADDRESS",
        f"{REGION}{{0,4}}(?:{ROAD}|{ESTATE}){DOOR}+(?: ?[0-9][0-9-]{{2,7}}{B})?|{REGION}{{0,4}}{ESTATE} ?[0-9]{{1,3}}-[0-9-]{{3,7}}",
        ~followed_by("线|口|出口") & value_has("[0-9]|栋|幢|单元"),
    ),
    Rule("ADDRESS", f"[0-9]{{1,3}} ?(?:号楼|栋|幢) ?(?:{NUMBER} ?单元)? ?[0-9]{{3,4}}室?|[0-9] ?单元 ?[0-9]{{3,4}}室?"),
]
