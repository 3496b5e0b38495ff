"""Dates of birth. Other dates stay."""

from dialoguebert.tasks.anonymizing.detectors.harmless import DAY, MONTH, NTH, NUMERIC_DATE, YEAR
from dialoguebert.tasks.anonymizing.rules import A_DIGIT, B, Rule, followed_by, preceded_by, prompted_by, words

THEN_YEAR = f"(?:[ ,./-]{{0,2}}(?:{YEAR}|'[0-9]{{2}})|[ -][0-9]{{2}})?"
IN_WORDS = rf"{NTH}[ ./-]?(?:of )?{MONTH}{THEN_YEAR}|{MONTH}\.? ?(?:the )?{NTH}{THEN_YEAR}|{MONTH},? {YEAR}"
IN_DIGITS = (
    f"{NUMERIC_DATE}|{DAY} {DAY} {YEAR}|{YEAR}[ .]{DAY}(?: {DAY})?|{DAY}/{DAY}"
    f"|{YEAR}[01][0-9][0-3][0-9]|[0-3][0-9][0-3][0-9]{YEAR}"
)
IN_CHINESE = f"[0-9]{{2,4}} ?年 ?{DAY} ?月(?: ?{DAY} ?[日号]?)?|{DAY} ?月 ?{DAY} ?[日号]?"
CUE = words(r"born|d\.?o\.?b|birth|birthday|birthdate|b-?day", "出生|生日|生于")

IS_CUED = (
    preceded_by(rf"{CUE}\.?[^0-9.!?]{{0,24}}")
    | preceded_by(f"{CUE}.*{B}(?:not|should be|instead of|to|actually|it's|says|shows|as) ")  # a correction
    | followed_by(rf" ?(?:is |was |\()?(?:my |his |her |the )?(?:date of )?{CUE}|生的")
    | prompted_by(CUE)
)
IS_A_PLAN = preceded_by(words("by|before|until|arrive|party|gift|fly|travel|order|ordered|appointment") + "[^0-9]{0,8}")

RULES = [
    Rule("BIRTHDATE", f"{B}(?:{IN_DIGITS}|{IN_WORDS}){B}|{IN_CHINESE}", IS_CUED & ~IS_A_PLAN, needs=A_DIGIT),
    Rule(
        "BIRTHDATE",
        f"{YEAR}{B}",
        before=words("born in|year of birth(?: is)?|birth year(?: is)?") + ":? ",
        needs=A_DIGIT,
    ),
]
