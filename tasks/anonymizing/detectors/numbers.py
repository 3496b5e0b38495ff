"""Phones, cards, bank details, national ids, and account or order numbers: told apart by cue, shape and checksum."""

import polars as pl
from stdnum import luhn

from dialoguebert.tasks.anonymizing.detectors.harmless import IS_AMOUNT, IS_TECHNICAL, IS_TIME, YEAR
from dialoguebert.tasks.anonymizing.rules import (
    A_DIGIT,
    CLOSES_TURN,
    DIGITS,
    LENGTH,
    OPENS_TURN,
    SPANS,
    B,
    Detector,
    Rule,
    beside,
    preceded_by,
    prompted_by,
    value_has,
    value_is,
    words,
)
from dialoguebert.tasks.anonymizing.scan import Scan

GROUP = "[a-z]*[0-9][a-z0-9]*"
CODE = (
    rf"(?:\+ ?|\(\+?|{B}(?:[a-z]{{1,5}}[-_/]){{0,2}})?{GROUP}"
    rf"(?:(?:[-._/]| ?\) ?-?| ?\(| - ){GROUP}|[-_][a-z]{{1,3}}{B}| {{1,2}}[0-9]+{B}|[,:][0-9]{{2,3}}{B})*"
)
"""A number or code with all its groups: `+44 (0)20 7946 0381`, `kx-77412-b`, `1,299.99`, `14:03:55`."""

CUES = {
    "SECRET": words(
        "pin|otp|cvv2?|cvc|cv2|passcode|password|2fa|digits on the back|(?:verification|security|access|auth"
        "|authentication|authenticator|login|sms|one[ -]time|backup|recovery|gate|door|entry|reset|digit|sign-in"
        "|activation|licen[cs]e) (?:code|key)s?|product key",
        "验证码|校验码|动态码|密码|安全码|取件码|提取码|激活码",
    ),
    "ID": words(
        "ssn|social(?: security)?|passport|licen[cs]e(?: plate)?|dl|national (?:id|insurance)|ni|nino|nhs|sin|tin|ein"
        "|tax (?:id|file|number)|itin|aadhaa?r|pan|medicare|id card|identity card|visa number|plate|vin|dni|cpf",
        "身份证|证件|护照|驾照|驾驶证|社保|医保|通行证|车牌",
    ),
    "BANK": words(
        "iban|sort ?code|s/c|routing|aba|bsb|ifsc|swift|bic|transit|bank account|checking|savings?",
        "行账[号户]|对公账[号户]",
    ),
    "CARD": words(
        "card|visa|mastercard|amex|cc|debit|credit|ending|ends|last (?:four|4)", "卡号|银行卡|信用卡|储蓄卡|尾号"
    ),
    "PHONE": words(
        "phone|telephone|tel|mobile|mob|cell|fax|whatsapp|landline|ph|ext|extension"
        "|(?:call|text|ring|reach) (?:me|us|him|her)(?: at| back)?",
        "电话|手机|联系方式|座机|号码",
    ),
    "ADDRESS": words("zip|zip ?code|post ?code|postal code|pin ?code", "邮编|邮政编码"),
    "HANDLE": words("qq"),
    "NUMBER": words(
        "account|acct?|a/c|order|booking|reservation|confirmation|tracking|reference|ref|pnr|locator|invoice|ticket"
        "|case|claim|policy|customer|member(?:ship)?|loyalty|rewards|subscriber|subscription|patient|student|employee"
        "|contract|serial|imei|transaction|rma|waybill|parcel|package|shipment|receipt|meter|flyer|id|mrn"
        "|(?:my|your) number",
        "订单|单号|账[号户]|帐号|会员|工号|学号|编号|运单|保单|工单|户号|序列号|流水号|票号",
    ),
}
PHONE = (
    r"\(?\+.*|\([0-9]{2,4}\)[0-9 .-]{5,}|\(?0[0-9]{1,4}\)?[ ./-]?[0-9][0-9 .-]{5,}"
    r"|(?:1[ .-]?)?\(?[2-9][0-9]{2}\)?[ .-]?[0-9]{3}[ .-]?[0-9]{4}(?:x[0-9]+)?|[2-9][0-9]{2}-[0-9]{4}"  # North America
    "|(?:86[ -]?)?1[3-9][0-9][ -]?[0-9]{4}[ -]?[0-9]{4}"  # China
)
NATIONAL_ID = (
    "[0-9]{3}[ -][0-9]{2}[ -][0-9]{4}"  # United States
    f"|[0-9]{{6}} ?{YEAR}[01][0-9][0-3][0-9] ?[0-9]{{3}}[0-9x]"  # China
    "|[a-z]{5}[0-9]{4}[a-z]"  # India's PAN
)
IBAN_GROUP = "[ -]?(?:[0-9][a-z0-9]{3}|[a-z][0-9][a-z0-9]{2}|[a-z0-9]{3}[0-9])"
IBAN = f"{B}[a-z]{{2}}[0-9]{{2}}[ -]?[a-z0-9]{{4}}(?:{IBAN_GROUP}){{1,6}}(?:[ -]?[0-9][a-z0-9]{{0,2}})?{B}"
NATIONAL_INSURANCE = f"{B}[a-z]{{2}} ?[0-9]{{2}} ?[0-9]{{2}} ?[0-9]{{2}} ?[a-d]{B}"
CHINESE_PLATE = (
    "[京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼][a-z][· ]?[a-z0-9]{2}[0-9][a-z0-9]{2,3}"
)
SPELT_DIGIT = "(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|double|triple)"


def cued_kind() -> pl.Expr:
    """The kind that a cue names. One beside the value counts for more than one in the question."""
    # "A case for iphone13" names no case.
    is_offered = (DIGITS >= 3) | preceded_by(words("no|nr|num|number|id|code|ref|reference|is") + "[ :.]*|[#:是码号] ?")
    near = [(kind, beside(cue) & is_offered) for kind, cue in CUES.items()]
    asked = [(kind, OPENS_TURN & prompted_by(cue)) for kind, cue in CUES.items()]
    return pl.coalesce(
        pl.when(is_cued & ((LENGTH > 3) | (kind in ("SECRET", "PHONE")))).then(pl.lit(kind))
        for kind, is_cued in near + asked
    )


def personal_kind() -> pl.Expr:
    cue, amount, time, technical = map(pl.col, ("cue", "amount", "time", "technical"))
    # A sort code reads like a date, and half a card's number like a year and a day.
    is_only_time = time & (DIGITS < 13) & (cue != "BANK") & ~value_is("[0-9]{4} [0-9]+")
    is_list = value_is("(?:[0-9]{1,2}[ ,/-]+)+[0-9]{1,2}")
    is_long = (DIGITS >= 10) | (DIGITS >= 7) & ~is_list | value_has("[0-9]{6}") & ~value_is("[0-9]+000")
    is_bare = OPENS_TURN & CLOSES_TURN & value_is("[0-9 -]+") & (DIGITS >= 4) & ~value_is(f"{YEAR}|[0-9]+00")
    is_phone = value_is(PHONE) & (DIGITS >= 7) & ~(technical & value_is("[0-9.]+"))
    return pl.coalesce(
        pl.when(~amount & ~is_only_time & ~(technical & (DIGITS < 9))).then(cue),
        pl.when(value_is(NATIONAL_ID)).then(pl.lit("ID")),
        pl.when(pl.col("checksum") & ~time | value_is("[0-9]{4}(?:[ -][0-9]{4}){3}.*")).then(pl.lit("CARD")),
        pl.when(is_phone & ~amount & ~time).then(pl.lit("PHONE")),
        pl.when((is_long | is_bare | preceded_by("#") & (DIGITS >= 5)) & ~(amount | time | technical)).then(
            pl.lit("NUMBER")
        ),
    )


def classified_codes(scan: Scan) -> pl.DataFrame:
    """Every number or code, with its `kind` if it is personal, and whether it is known to be `harmless`."""
    codes = scan.matches(CODE, turns=scan.having(A_DIGIT)).filter(LENGTH > 2)
    if not len(codes):
        return pl.DataFrame(schema={**SPANS, "harmless": pl.Boolean})
    value = pl.col("value")
    could_be_card = value_is("[0-9 .-]+") & DIGITS.is_between(13, 19)
    card_digits = codes.select(pl.when(could_be_card).then(value.str.replace_all("[^0-9]", ""))).to_series()
    valid = pl.Series([digits for digits in card_digits.drop_nulls() if luhn.is_valid(digits)], dtype=pl.String)
    checksum = card_digits.is_in(valid.implode()).fill_null(False)
    codes = codes.with_columns(
        cue=cued_kind(), amount=IS_AMOUNT, time=IS_TIME, technical=IS_TECHNICAL, checksum=checksum
    )
    codes = codes.with_columns(kind=personal_kind())

    # The words that a number is glued to, as in "cell503-555-0169thanks", stay.
    is_glued = value_is("[a-z]*[0-9][0-9 ().-]{8,}[a-z]*") & (pl.col("cue").fill_null("PHONE") == "PHONE")
    lead, tail = (
        value.str.extract(edge, 0).str.len_chars().fill_null(0) * is_glued for edge in ("^[a-z]{4,}", "[a-z]{3,}$")
    )
    harmless = pl.any_horizontal("amount", "time", "technical") & pl.col("kind").is_null()
    return codes.select("turn", "kind", start=pl.col("start") + lead, end=pl.col("end") - tail, harmless=harmless)


def personal_codes(scan: Scan) -> pl.DataFrame:
    return scan.once(classified_codes).select(*SPANS).drop_nulls().cast(SPANS)


RULES: list[Detector] = [
    Rule("BANK", IBAN, DIGITS >= 10, needs=A_DIGIT),
    Rule("BANK", f"[a-z]{{6}}[a-z0-9]{{2}}(?:[a-z0-9]{{3}})?{B}", before=words("swift|bic") + "(?: code)?(?: is |: ?)"),
    Rule("ID", f"{NATIONAL_INSURANCE}|{CHINESE_PLATE}", needs=A_DIGIT),
    personal_codes,
    Rule("CARD", "[0-9]{4}", before=r"(?:\*{2,}|x{4}|•{2,})[ -]?", needs=A_DIGIT),
    Rule(
        "CARD",
        "[01]?[0-9] ?/ ?(?:20)?[0-9]{2}",
        ~preceded_by("(?:coupon|offer|code).*"),
        before=words("exp|expiry|expiration|expires", "有效期") + "(?: date)?(?: is|[:.是])? ?",
        needs=A_DIGIT,
    ),
    Rule("NUMBER", f"{B}(?:{SPELT_DIGIT}[ ,-]+){{5,}}{SPELT_DIGIT}{B}|[零〇一幺二三四五六七八九]{{7,}}"),
    Rule(
        "NUMBER",
        f"[A-Z]{{6}}{B}",
        before="(?i:pnr|locator|booking (?:ref|reference|code)|confirmation (?:code|number))(?: is |:? )",
        cased=True,
    ),
]
