"""Phones, cards, bank details, national ids, and account or order numbers: told apart by shape, checksum and cue."""

import re

import polars as pl
from stdnum import luhn

from dialoguebert.tasks.anonymizing.detectors.harmless import CODE, IS_AMOUNT, IS_TECHNICAL, IS_TIME, YEAR
from dialoguebert.tasks.anonymizing.rules import (
    CLOSES_TURN,
    OPENS_TURN,
    SPANS,
    B,
    Detector,
    Rule,
    cued_by,
    preceded_by,
    value_is,
    words,
)
from dialoguebert.tasks.anonymizing.scan import Scan

CUES = {
    "SECRET": words(
        r"pin|otp|cvv2?|cvc|cv2|passcode|password|2fa|(?:verification|security|access|auth|authentication|authenticator|login|sms"
        r"|one[ -]time|backup|recovery|gate|door|entry|reset|digit|sign-in|activation|licen[cs]e|product) (?:code|key)s?|digits on the back",
        "验证码|校验码|动态码|密码|安全码|取件码|激活码",
    ),
    "ID": words(
        r"ssn|social(?: security)?|passport|licen[cs]e(?: plate)?|dl|national (?:id|insurance)|ni|nino|nhs|sin|tax (?:id|file|number)|tin|ein|itin"
        r"|aadhaa?r|pan|medicare|id card|identity card|visa number|number plate|plate|vin|dni|cpf",
        "身份证|证件|护照|驾照|驾驶证|社保|医保|通行证|车牌",
    ),
    "BANK": words("iban|sort ?code|routing|aba|bsb|ifsc|swift|bic|transit|bank account|checking|savings?", "银行账[号户]|对公账[号户]"),
    "CARD": words("card|visa|mastercard|amex|cc|debit|credit|ending|ends|last (?:four|4)", "卡号|银行卡|信用卡|储蓄卡|尾号"),
    "PHONE": words("phone|telephone|tel|mobile|mob|cell|fax|whatsapp|landline|ph|ext|extension|(?:call|text|ring|reach) (?:me|us|him|her)(?: at| back)?", "电话|手机|联系方式|座机|号码"),
    "ADDRESS": words("zip|zip ?code|post ?code|postal code|pin ?code", "邮编|邮政编码"),
    "HANDLE": words("qq"),
    "NUMBER": words(
        r"account|acct?|a/c|order|booking|reservation|confirmation|tracking|reference|ref|pnr|locator|invoice|ticket|case|claim|policy|customer"
        r"|member(?:ship)?|loyalty|rewards|subscriber|subscription|patient|student|employee|contract|serial|imei|transaction|rma|waybill|parcel"
        r"|package|shipment|receipt|meter|flyer|id|mrn|(?:my|your) number",
        "订单|单号|账[号户]|帐号|会员|工号|学号|编号|运单|保单|工单|户号|序列号|流水号|票号",
    ),
}
SHORTEST = {"SECRET": 3, "PHONE": 3}
"""In characters, for a cued value; 4 for other kinds."""
PHONE = (
    r"\(?\+.*|(?:1[ .-]?)?\(?[2-9][0-9]{2}\)?[ .-]?[0-9]{3}[ .-]?[0-9]{4}(?:x[0-9]+)?|\(?0[0-9]{1,4}\)?[ ./-]?[0-9][0-9 .-]{5,}"
    r"|(?:86[ -]?)?1[3-9][0-9][ -]?[0-9]{4}[ -]?[0-9]{4}|\([0-9]{2,4}\)[0-9 .-]{5,}|[2-9][0-9]{2}-[0-9]{4}"
)
NATIONAL_ID = rf"[0-9]{{3}}[ -][0-9]{{2}}[ -][0-9]{{4}}|[0-9]{{6}} ?{YEAR}[01][0-9][0-3][0-9] ?[0-9]{{3}}[0-9x]|[a-z]{{5}}[0-9]{{4}}[a-z]"
IBAN = rf"{B}[a-z]{{2}}[0-9]{{2}}[ -]?[a-z0-9]{{4}}(?:[ -]?(?:[0-9][a-z0-9]{{3}}|[a-z][0-9][a-z0-9]{{2}}|[a-z0-9]{{3}}[0-9])){{1,6}}(?:[ -]?[0-9][a-z0-9]{{0,2}})?{B}"
SPELT_DIGIT = "(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|double|triple)"

digits = pl.col("value").str.count_matches("[0-9]")
length = pl.col("value").str.len_chars()


def classified_codes(scan: Scan) -> pl.DataFrame:
    """Every number or code, with its `kind` if it is personal, and whether it is known to be `harmless`."""
    codes = scan.matches(CODE).filter(length > 2)
    if not len(codes):
        return pl.DataFrame(schema={**SPANS, "harmless": pl.Boolean})
    card_shaped = codes.select(value_is("[0-9][0-9 .-]+") & digits.is_between(13, 19)).to_series()
    checksum = [shaped and luhn.is_valid(re.sub(r"\D", "", value)) for shaped, value in zip(card_shaped, codes["value"], strict=True)]
    cue = pl.coalesce(
        pl.when(test & (length >= SHORTEST.get(kind, 4))).then(pl.lit(kind))
        # A cue beside the value counts for more than one in the question.
        for tests in ({kind: preceded_by(cue + ".{0,24}") & cued_by(cue) for kind, cue in CUES.items()}, {kind: cued_by(cue) for kind, cue in CUES.items()})
        for kind, test in tests.items()
    )
    codes = codes.with_columns(
        cue=cue, amount=IS_AMOUNT, time=IS_TIME, technical=IS_TECHNICAL, checksum=pl.Series(checksum, dtype=pl.Boolean)
    )
    harmless = pl.col("amount") | pl.col("time") | pl.col("technical")
    longest_run = pl.col("value").str.contains("[0-9]{6}")
    is_plain = value_is("[0-9 -]+")
    kind = (
        pl.when(pl.col("cue").is_not_null() & ~pl.col("amount") & ~(pl.col("time") & (digits < 13) & (pl.col("cue") != "BANK") & ~value_is(r"[0-9]{4} [0-9]+")) & ~(pl.col("technical") & (digits < 9)))
        .then("cue")
        .when(value_is(NATIONAL_ID))
        .then(pl.lit("ID"))
        .when(pl.col("checksum") & ~pl.col("time") | value_is("[0-9]{4}(?:[ -][0-9]{4}){3}.*"))
        .then(pl.lit("CARD"))
        .when(value_is(PHONE) & (digits >= 7) & ~pl.col("amount") & ~pl.col("time") & ~(pl.col("technical") & value_is("[0-9.]+")))
        .then(pl.lit("PHONE"))
        .when(harmless)
        .then(None)
        .when((digits >= 7) & ~value_is(r"(?:[0-9]{1,2}[ ,/-]+)+[0-9]{1,2}") | (digits >= 10) | longest_run & ~value_is("[0-9]+000"))
        .then(pl.lit("NUMBER"))
        .when(preceded_by("#") & (digits >= 5) | OPENS_TURN & CLOSES_TURN & is_plain & (digits >= 4) & ~value_is(f"{YEAR}|[0-9]+00"))
        .then(pl.lit("NUMBER"))
    )
    # A word that a number is glued to, as in "cell503-555-0169thanks", stays.
    glued = pl.col("value").str.contains(r"^[a-z]*\+?[0-9][0-9 ().-]{8,}[a-z]*$") & value_is(r"(?:[a-z]{3,}.*|.*[a-z]{3,})") & (pl.col("cue").is_null() | (pl.col("cue") == "PHONE"))
    lead, tail = (pl.col("value").str.extract(edge, 0).str.len_chars().fill_null(0) for edge in ("^[a-z]{4,}", "[a-z]{3,}$"))
    return codes.select(
        "turn", start=pl.col("start") + lead * glued, end=pl.col("end") - tail * glued, kind=kind, harmless=harmless & kind.is_null()
    )


def codes(scan: Scan) -> pl.DataFrame:
    return scan.once(classified_codes).drop("harmless").drop_nulls().cast(SPANS)


RULES: list[Detector] = [
    Rule("BANK", IBAN, digits >= 10),
    Rule("BANK", rf"{B}[a-z]{{6}}[a-z0-9]{{2}}(?:[a-z0-9]{{3}})?{B}", before=words("swift|bic") + r"(?: code)?(?: is |: ?)"),
    Rule("ID", rf"{B}[a-z]{{2}} ?[0-9]{{2}} ?[0-9]{{2}} ?[0-9]{{2}} ?[a-d]{B}"),  # a UK National Insurance number
    Rule("ID", r"[京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼][a-z][· ]?[a-z0-9]{2}[0-9][a-z0-9]{2,3}"),  # a number plate
    codes,
    Rule("CARD", "[0-9]{4}", before=r"(?:\*{2,}|x{4}|•{2,})[ -]?"),
    Rule("CARD", r"[01]?[0-9] ?/ ?(?:20)?[0-9]{2}", ~preceded_by("coupon.*|offer.*|code.*"), words("exp|expiry|expiration|expires", "有效期") + r"(?: date)?(?: is|[:.是])? ?"),
    Rule("NUMBER", rf"{B}(?:{SPELT_DIGIT}[ ,-]+){{5,}}{SPELT_DIGIT}{B}|[零〇一幺二三四五六七八九]{{7,}}"),
    Rule("NUMBER", f"{B}[A-Z]{{6}}{B}", before=r"(?:PNR|(?i:locator|booking (?:ref|reference|code)|confirmation (?:code|number)))(?: is |:? )", cased=True),
]
