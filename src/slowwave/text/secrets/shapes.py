"""Finds the secrets that need no label: vendors' tokens, credentials in commands and URLs, cards and ids."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from slowwave.text.secrets.resemblance import is_literal, is_random, is_unusual


class _Shape(NamedTuple):
    kind: str
    cue: str
    """A pattern that is quick to search for, without which `pattern` is not tried."""
    pattern: str
    """The last group that matches is the secret. Without groups, the whole match is."""
    confirm: Callable[[str], object] = bool


def secrets_by_shape(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each secret's start, end and kind."""
    present = {cue for cue in _CUES if re.search(cue, text)}
    for shape in _SHAPES:
        for match in re.finditer(shape.pattern, text, re.ASCII) if shape.cue in present else ():
            group = match.lastindex or 0
            if shape.confirm(match[group]):
                yield match.start(group), match.end(group), shape.kind
    for match in re.finditer(_CARD, text, re.ASCII) if _DIGITS in present else ():
        if _is_card(re.sub(r"\D", "", match[0]), before=text[max(0, match.start() - 30) : match.start()]):
            yield match.start(), match.end(), "card"


@cache
def _vendor_patterns() -> list[re.Pattern[str]]:
    """Load detect-secrets' patterns. It is slow to import, so this waits for a word that may be a token."""
    detectors = (
        getattr(import_module(f"detect_secrets.plugins.{module}"), name) for module, name in _DETECTORS
    )
    return [pattern for detector in detectors for pattern in detector.denylist]


def _is_vendor_token(word: str) -> bool:
    is_hash_or_time = re.fullmatch(r"[\da-fTZ:.-]+", word)
    if is_hash_or_time or not re.search(r"(?=[A-Za-z]{0,9}\d)[A-Za-z\d]{10}|[A-Z]{16}", word):
        return False
    return any(pattern.search(word[:300]) for pattern in _vendor_patterns())


def _is_noise(word: str) -> bool:
    """Return whether capitals, small letters and digits alternate as they do only in what was drawn at random."""
    mixed = all(re.search(kind, word) for kind in (r"\d", "[a-z]", "[A-Z]"))
    return mixed and len(re.findall(r"[A-Z]+|[a-z]+|\d+", word)) >= 0.45 * len(word)


def _passes(checksum: str) -> Callable[[str], bool]:
    return lambda number: bool(import_module(f"stdnum.{checksum}").is_valid(number))


def _is_card(digits: str, before: str) -> bool:
    """Tell a card number by its name or its issuer and checksum, which a tenth of all numbers pass."""
    if re.search(r"(?i)card|visa|amex|karte|carte|tarjeta|cartão|карт|卡|カード", before):
        return len(digits) in (15, 16) or _passes("luhn")(digits)
    return (
        bool(re.fullmatch(_ISSUER, digits))
        and not re.search(_OTHER_NUMBER, before)
        and _passes("luhn")(digits)
    )


def _option(programs: str, flag: str) -> _Shape:
    """Describe a password that follows `flag` in a command line of one of `programs`."""
    confirm = is_unusual if flag.endswith(" ") else is_literal
    arguments = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
    return _Shape("password", " [-/A]", rf"(?:{programs})\b{arguments}(?<=\s){flag}{_VALUE}", confirm)


_DETECTORS = (
    ("aws", "AWSKeyDetector"),
    ("discord", "DiscordBotTokenDetector"),
    ("github_token", "GitHubTokenDetector"),
    ("gitlab_token", "GitLabTokenDetector"),
    ("mailchimp", "MailchimpDetector"),
    ("pypi_token", "PypiTokenDetector"),
    ("sendgrid", "SendGridDetector"),
    ("square_oauth", "SquareOAuthDetector"),
    ("stripe", "StripeDetector"),
    ("telegram_token", "TelegramBotTokenDetector"),
    ("twilio", "TwilioKeyDetector"),
)
_OTHER_PREFIXES = (
    r"(?:sk|xox[a-z]|xapp|glpat|xai|pplx|tvly|nvapi|GOCSPX|AGE-SECRET-KEY)-|AIza|ATATT|dapi|ya29\.|hvs\."
    r"|(?:[sr]k|whsec|gh[pousr]|github_pat|hf|npm|gsk|r8|shp(?:at|ss)|ntn|sbp|dop_v1|lin_api|lsv2|pcsk|dckr_pat|sntrys)_"
)
_START, _END = r"(?:(?<![A-Za-z0-9])|(?<=\\n))", r"(?![A-Za-z0-9])"
_NUMBER_START, _NUMBER_END = r"(?<![\w+-])(?<!\d\.)", r"(?!\w|[.-]\d)"
_LONG_WORD, _DIGITS = r"(?a)[\w-]{16}", r"\d\d(?:[ .\xa0-]{0,2}\d){4}"
_VALUE = r"""(?:\\?"([^"\n]{1,200}?)\\?"|'([^'\n]{1,200}+)'|(?!-|\d+:\d)([^\s"'`]{0,200}[^\s"'`.,;)\\]))"""
_PEM_LINE, _PEM_GAP = r"[A-Za-z0-9+/=]", r"(?:\s|\\[nr])*+"
_PEM_END = r"-{3,5} ?END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{0,5}"
_CARD = (
    rf"(?=\d){_NUMBER_START}(?:\d{{13,19}}|\d{{4}}(?:[ .\xa0-]{{1,2}}\d{{4}}){{3}}|\d{{4}}[ -]\d{{6}}[ -]\d{{4,5}})"
    + _NUMBER_END
)
_ISSUER = r"4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:35|6\d)\d{14,17}"
_OTHER_NUMBER = (
    r"(?i)(?:\b(?:order|invoice|tracking|ticket|ref|reference|serial|imei|isbn|phone|id)|_id|订单号?)\W{0,3}"
    r"(?:(?:number|no|id|is)\W{1,3}){0,2}$"
)
_SHAPES = (
    _Shape(
        "private_key",
        "PRIVATE KEY",
        rf"-{{3,5}} ?BEGIN [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)? ?-{{0,5}}+(?:{_PEM_GAP}"
        rf"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}+|{_PEM_LINE}{{16,}}+"
        rf"|{_PEM_LINE}++(?=[\r\n\\]|\.\.\.|\Z| ?---)))*+(?:(?:\s|\\[nr]|\.)*+{_PEM_END})?",
    ),
    _Shape(
        "private_key",
        "PRIVATE KEY",
        rf"(?<!{_PEM_LINE})(?:{_PEM_LINE}{{16,}}+{_PEM_GAP})++{_PEM_LINE}{{0,15}}+{_PEM_GAP}(?:{_PEM_END})?",
        lambda lines: "PRIVATE KEY" in lines,
    ),
    _Shape("jwt", "eyJ", r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{4,}+(?:\.[\w-]++){0,3}"),
    _Shape(
        "api_key",
        _LONG_WORD,
        rf"{_START}(?:{_OTHER_PREFIXES})[\w=-]{{12,}}+",
        lambda token: is_random(token[3:]),
    ),
    _Shape(
        "api_key",
        _LONG_WORD,
        rf"{_START}(?:\d{{8,10}}:|SG\.)?[A-Za-z0-9][\w.-]{{18,}}[\w-]",
        _is_vendor_token,
    ),
    _Shape(
        "token", _LONG_WORD, r"""(?<![^\s"'`=:(])(?<!256:)[A-Za-z0-9]{32,200}+(?![\w/+-]|\.\w)""", _is_noise
    ),
    _Shape(
        "token", "hooks", r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,}+)"
    ),
    _Shape("password", "://", r"://[^\s:/@]{0,100}+:([^\s/]{1,200})@(?=[\w\[])", is_literal),
    _Shape("token", "://", r"://([\w-]{20,200}+)@(?=[\w\[])", is_random),
    _Shape("token", "(?:sig|ignature)=", r"[?&](?:sig|[\w-]{0,10}[sS]ignature)=([^\s&\"']{12,}+)"),
    _Shape(
        "token", "ookie", r"[Cc]ookie:? [\"']?[\w.-]{1,40}+=([^\s\"']{12,}+(?:(?<=;) [\w.-]+=[^\s\"']++)*+)"
    ),
    _Shape(
        "token", "uthorization", r"uthorization\W{1,6}(?:Basic|Bearer|Token) ([\w.~+/=-]{6,}+)", is_unusual
    ),
    _Shape(
        "password",
        "(?:identified|IDENTIFIED) ",
        rf"(?i)identified (?:with \w+ )?by (?=['\"]){_VALUE}",
        is_literal,
    ),
    _Shape("password", "sqlplus", r"sqlplus (?:-\w+ )?\w+/([^\s@]++)", is_literal),
    _Shape(
        "password",
        "echo ",
        rf"echo (?:-n )?{_VALUE} ?\|[^\n|]{{0,100}}?(?:sudo -S|chpasswd|-stdin)",
        is_literal,
    ),
    _Shape(
        "password",
        " -",
        rf"\s--?(?:[a-z]{{1,12}}-?)?pass(?:word|wd|phrase|in|out)? (?:pass:)?{_VALUE}",
        is_unusual,
    ),
    _Shape("password", "sshpass", rf"sshpass -p ?{_VALUE}", is_unusual),
    _option(r"mysql\w{0,5}|mariadb|7za?|rar", "-p(?!rint|erm|ath|rune)"),
    _option(r"(?<=\w )login|mongo\w{0,7}|twine|cqlsh", "-p "),
    _option(r"sqlcmd|bcp|ipmitool|mosquitto_[ps]ub|zip", "-P ?"),
    _option(r"redis-cli|valkey-cli", "(?:-a|AUTH) "),
    _option("net use", r"/user:\S{1,100} "),
    _option(r"ldap[a-z]{3,6}", "-w "),
    _option(r"htpasswd", r"-[a-zA-Z]{0,3}b[a-zA-Z]{0,3} (?:\S{1,200} ){1,2}"),
    _option(
        r"curl|https?(?= )|smbclient",
        r"""(?:-[a-zA-Z]{0,4}[uU]|--(?:proxy-)?user|-a|--auth)[ =]?["']?[^\s:%+]{1,100}+[:%](?!//)""",
    ),
    _Shape("government_id", _DIGITS, rf"(?=\d){_START}\d{{17}}[\dXx]{_END}", _passes("cn.ric")),
    _Shape("government_id", _DIGITS, rf"(?=\d){_NUMBER_START}\d{{3}}-\d\d-\d{{4}}{_NUMBER_END}"),
    _Shape(
        "government_id", _DIGITS, rf"(?=\d){_START}\d{{3}}\.\d{{3}}\.\d{{3}}-\d\d{_END}", _passes("br.cpf")
    ),
    _Shape("government_id", _DIGITS, rf"(?=\d){_START}\d{{8}}-?[A-Z]{_END}", _passes("es.dni")),
    _Shape("government_id", _DIGITS, rf"(?=[A-Z]){_START}[A-Z]{{2}}(?: ?\d\d){{3}} ?[A-D]{_END}"),
)
_CUES = {shape.cue for shape in _SHAPES}
