"""Dates of birth. Other dates stay."""

from dialoguebert.tasks.anonymizing.detectors.harmless import DAY, MONTH, NUMERIC_DATE, YEAR
from dialoguebert.tasks.anonymizing.rules import B, Rule, followed_by, preceded_by, prompted_by, words

NTH = rf"{DAY}(?:st|nd|rd|th)?"
THEN_YEAR = rf"(?:[ ,./-]{{0,2}}(?:{YEAR}|'[0-9]{{2}})|[ -][0-9]{{2}})?"
DATE = (
    rf"{B}(?:{NUMERIC_DATE}|{NTH}[ ./-]?(?:of )?{MONTH}{THEN_YEAR}|{MONTH}\.? ?(?:the )?{NTH}{THEN_YEAR}|{MONTH},? {YEAR}"
    rf"|{DAY} {DAY} {YEAR}|{YEAR}[ .]{DAY}(?: {DAY})?|{DAY}/{DAY}|{YEAR}[01][0-9][0-3][0-9]|[0-3][0-9][0-3][0-9]{YEAR}){B}"
    rf"|[0-9]{{2,4}} ?年 ?{DAY} ?月(?: ?{DAY} ?[日号]?)?|{DAY} ?月 ?{DAY} ?[日号]?"
)
CUE = words(r"born|d\.?o\.?b|birth|birthday|birthdate|b-?day", "出生|生日|生于")

RULES = [
    Rule(
        "BIRTHDATE",
        DATE,
        preceded_by(rf"{CUE}[^0-9.!?]{{0,24}}|dob\. ?") & ~preceded_by(words("by|before|for|arrive|party|gift|present") + "[^0-9]{0,8}")
        | preceded_by(rf"{CUE}.*{B}(?:not|should be|instead of|to|actually|it's|says|shows|as) ")
        | followed_by(rf" ?(?:is |was |\()?(?:my |his |her |the )?(?:date of )?{CUE}|生的")
        | prompted_by(CUE) & ~preceded_by(words("fly|travel|order|ordered|arrive|by|until|appointment") + ".{0,12}"),
    ),
    Rule("BIRTHDATE", f"{YEAR}{B}", before=words("born in|year of birth(?: is)?|birth year(?: is)?") + ":? "),
]
