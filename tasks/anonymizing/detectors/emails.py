"""Email addresses, also mistyped or spelt out."""

from dialoguebert.tasks.anonymizing.rules import LATIN, OPENS_TURN, B, Rule, preceded_by, prompted_by, value_has, words

LOCAL = f"[{LATIN}0-9_](?:[{LATIN}0-9_.+%-]|'[a-z])*"
LABEL = f"[{LATIN}0-9-]+"
ENDING = f"(?:com|org|net|edu|gov|io|co|uk|de|fr|cn|in|ca|au|info|biz|me){B}"
PROVIDER = "(?:g ?mail|googlemail|hotmail|yahoo|ymail|outlook|icloud|aol|protonmail|rediffmail|foxmail|qq)"
SPELT_AT = r"(?: at | ?[\[({<]at[\])}>] ?|#| ?艾特 ?)"
SPELT_DOT = r"(?: dot | ?[\[({<]dot[\])}>] ?| ?点 ?)"
ANY_DOT = rf"(?:{SPELT_DOT}| ?\. ?)"
SPELT_LOCAL = f"{LOCAL}(?:(?:{SPELT_DOT}| underscore | dash | hyphen ){LOCAL}){{0,4}}(?: [0-9]+)?"
MISTYPED_DOMAIN = f"{PROVIDER}{B}(?:[ ,.]{{1,3}}{ENDING})*|{LABEL}(?:(?:{ANY_DOT}|,)(?:{LABEL}[.])?{ENDING})+"
CUE = words("e-?mail|mail", "邮箱|邮件")
ENDS_LIKE_ONE = f"com{B}|(?:[.点]|dot.?) ?{ENDING}"

IS_A_MACHINE = value_has(r"^git@|@[23]x\.")
# "Look at example.com" is no address.
IS_MEANT = (
    value_has(rf" dot |[\[({{<#点]|^[^ ]*[0-9._]|{B}{PROVIDER}\.")
    | preceded_by(CUE + "(?: address)?(?: is|:)? ?")
    | OPENS_TURN & prompted_by(CUE)
)

RULES = [
    Rule("EMAIL", rf"{LOCAL}@{LABEL}(?:\.{LABEL})*\.[a-z]{{2,}}", ~IS_A_MACHINE, needs="@"),
    Rule("EMAIL", f"{LOCAL} ?@ ?(?:{MISTYPED_DOMAIN})", ~IS_A_MACHINE, needs="@"),
    Rule(
        "EMAIL",
        f"{SPELT_LOCAL}{SPELT_AT}{LABEL}(?:{ANY_DOT}{LABEL}){{0,2}}{ANY_DOT}{ENDING}",
        IS_MEANT,
        needs=ENDS_LIKE_ONE,
    ),
    Rule("EMAIL", f"{LOCAL}(?: [0-9]+)?(?: at)? ?{PROVIDER} ?com{B}", needs=ENDS_LIKE_ONE),  # with its signs stripped
]
