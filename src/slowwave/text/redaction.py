"""Guarantee 6: credentials, card numbers and government ids never get past intake."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

MARKER = re.compile(r"\[REDACTED:[a-z_]+\]")


class _Secret(NamedTuple):
    kind: str
    cues: tuple[str, ...]
    """The pattern runs only on text that holds one of these, in lower case. `0` stands for a run of
    digits."""
    pattern: str
    """Its last group to match is the secret. Without groups, all of it is."""
    confirm: Callable[[re.Match[str]], bool] = lambda match: True


def redact(text: str) -> str:
    """Replace each secret by `[REDACTED:kind]`. Redacting twice changes nothing more."""
    for _ in range(_PASSES):
        before, text = text, _redact_once(text)
        if text == before:
            break
    return text


def _redact_once(text: str) -> str:
    lowered = text.lower().replace("0", "") + ("0" if _DIGITS.search(text) else "")
    present = {cue for cue in _CUES if cue in lowered}
    for secret in _SECRETS if present else ():
        if not present.isdisjoint(secret.cues):
            text = _replace(secret, text)
    return text


def _replace(secret: _Secret, text: str) -> str:
    def marked(match: re.Match[str]) -> str:
        if "[REDACTED" in _value(match)[:11] or not secret.confirm(match):
            return match[0]
        start, end = match.span(match.lastindex or 0)
        return f"{text[match.start() : start]}[REDACTED:{secret.kind}]{text[end : match.end()]}"

    return re.sub(secret.pattern, marked, text)


def _value(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _checksum(module: str) -> Callable[[re.Match[str]], bool]:
    return lambda match: bool(import_module(f"stdnum.{module}").is_valid(_value(match)))


def _is_card(match: re.Match[str]) -> bool:
    """A tenth of all numbers pass the checksum, so one that is called something else is left alone."""
    before = match.string[max(0, match.start() - 30) : match.start()]
    digits = re.sub(r"\D", "", match[0])
    named = _CARD_WORD.search(before)
    if not named and (_OTHER_NUMBER.search(before) or not _ISSUER.fullmatch(digits)):
        return False
    return bool(named and len(digits) in (15, 16)) or import_module("stdnum.luhn").is_valid(digits)


def _is_random(match: re.Match[str]) -> bool:
    return bool(re.search(r"\d|[a-z][A-Z].{0,6}[a-z][A-Z]|[A-Z]{8}|[a-z]{20}", _value(match)))


def _is_literal(match: re.Match[str]) -> bool:
    """Whether an assigned value is the secret itself, not a type, a variable or a placeholder."""
    return not _REFERENCE.fullmatch(_value(match))


def _is_key(match: re.Match[str]) -> bool:
    value = _value(match)
    return len(value) >= 8 and not value.isdigit() and _is_literal(match) and _is_random(match)


def _is_scrambled(match: re.Match[str]) -> bool:
    """Whether it mixes letters and digits, as a word or a number does not."""
    return bool(re.match(r"(?=.*\d)(?=.*[A-Za-z])", _value(match))) and _is_literal(match)


def _looks_made_up(match: re.Match[str]) -> bool:
    """For a label with other meanings, such as "pass": more mixed than a name, a code or a word with a number."""
    value = _value(match)
    kinds = sum(bool(re.search(kind, value)) for kind in ("[a-z]", "[A-Z]", r"[!@#$%^&*?]"))
    return len(value) >= 7 and kinds >= 2 and _is_scrambled(match)


def _is_noise(match: re.Match[str]) -> bool:
    """Whether capitals, small letters and digits alternate as they do only in what was drawn at random."""
    runs = re.findall(r"[A-Z]+|[a-z]+|\d+", match[0])
    mixed = all(re.search(kind, match[0]) for kind in (r"\d", "[a-z]", "[A-Z]"))
    return mixed and len(runs) >= 0.45 * len(match[0])


def _is_password(match: re.Match[str]) -> bool:
    """In prose, a plain word is the password unless it describes one, as in "my password is too short"."""
    value, after = _value(match), match.string[match.end() : match.end() + 12]
    if not _is_literal(match) or _DESCRIBES.fullmatch(value):
        return False
    quoted = match.string[match.start(match.lastindex or 0) - 1] in "\"'`“"
    return (
        quoted or not value.replace("-", "").isalpha() or _is_random(match) or bool(_CLAUSE_END.match(after))
    )


_PASSES = 4
_ANY_DIGIT = tuple("123456789")
_DIGITS = re.compile(r"\d{3}")
_CARD_WORD = re.compile(r"(?i)card|visa|amex|karte|carte|tarjeta|卡|カード")
_OTHER_NUMBER = re.compile(
    r"(?i)(?:\b(?:order|invoice|tracking|ticket|ref|reference|serial|imei|isbn|phone|id)|_id|订单号?)\W{0,3}"
    r"(?:(?:number|no|id|is)\W{1,3}){0,2}$"
)
_ISSUER = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:35|6\d)\d{14,17}"
)
_REFERENCE = re.compile(
    r"\$\{.*|\$\(.*|\$[A-Z_]+|\{.*|<.*|%\w+%|[*x.•…]+|[A-Za-z_.]+(?:64\w+)?[(\[].{0,60}|[A-Z]+(?:_[A-Z]+)+"
    r"|~?/[a-z]+/.*"
    r"|(?i:(?:os|self|env|process|config|settings|args|request|req|user|secrets|credentials)\.[a-z_.]+}?"
    r"|your[_-].*"
    r"|str|string|none|null|nil|true|false|undefined|bool|int|optional|required|\w{0,20}_password|password)"
)
_DESCRIBES = re.compile(
    r"(?i)[a-z-]+(?:ed|ing|ly|able)|wrong|(?:in)?correct|(?:in)?valid|weak|strong|long|short|(?:in)?secure"
    r"|safe|fine|ok"
    r"|okay|good|bad|empty|blank|secret|private|not|too|the|an?|in|on|at|set|reset|same|different|old|new"
    r"|lost|gone"
    r"|unknown|broken|forgotten|stolen|here|there|it|that|this|what|mandatory|case-sensitive|now|again"
    r"|falsch|abgelaufen"
)
_CLAUSE_END = re.compile(r"[.,;!。]|\s*$|\s*\n| (?:and|but|so|for|if|btw|und|et|y|-) ")

_PASSWORD_ABROAD = tuple(
    "kennwort contraseña senha wachtwoord hasło lösenord şifre пароль 密码 密碼 パスワード 비밀번호".split()  # noqa: SIM905
)
_PASSWORD = (
    r"(?:pas{1,3} ?w(?:or?|r)?d|pass(?:phrase|code|wort)|(?<![a-z])(?:p/?wd?|pword|mdp)|mot de passe|mi clave|"
    + "|".join(_PASSWORD_ABROAD)
    + ")"
)
_PASSWORD_CUES = ("pass", "pasw", "pas w", "pw", "p/w", "mdp", "clave", *_PASSWORD_ABROAD)
_CODE_NAME = r"(?:backup|recovery|verification|one-time|2fa|mfa|sms|login|access|unlock|door|gate|alarm|safe)"
_KEY = (
    r"(?:(?:api|access|secret|private|auth|account|signing|encryption|license|master|app)[ _-]?key"
    r"|_key|\bpat|\"auth|secret|token|credentials?|schlüssel|cl(?:é|ave) (?:d.|de )?api|密钥|キー)"
)
_KEY_CUES = (
    "key",
    "pat ",
    "pat:",
    "pat=",
    '"auth',
    "secret",
    "token",
    "credential",
    "schlüssel",
    "api",
    "密钥",
    "キー",
)
_IS = (
    r"(?:(?: (?:for|to|on|of|at|für|de|du|del|para)(?: [\w@.'’/-]{1,40}+){1,4}?)?"
    r"(?: (?:is|was|ist|lautet|est|es|è|é)(?: now| still)?|['’]s| to| as)(?: ?:\s{0,3}+| {1,3}+)"
    r"| (?:for|to|of)(?: [\w@.-]{1,40}+){1,4}?(?::| =) | ?[是为は는][:：]? ?)"
)
_ASSIGN = r"\\?[\"'*]{0,2}[ \t]{0,8}+(?::=|=>|[:：]|=(?!=))\*{0,2}[ \t]{0,8}+"
_VALUE = (
    r"(?:\\?\"([^\"\n]{1,200}?)\\?\"|'([^'\n]{1,200}+)'|`([^`\n]{1,200}+)`|“([^”\n]{1,200}+)”"
    r"|[\"']?((?:[^\s\"'`.,;)\u3000-\u9fff，]|[.,;)]++(?=[^\s\"'`\u3000-\u9fff]))++))"
)
_START, _END = r"(?<![A-Za-z0-9])", r"(?![A-Za-z0-9])"
_NUMBER_START, _NUMBER_END = r"(?<![A-Za-z0-9_+-])(?<!\d\.)", r"(?![A-Za-z0-9_]|[.-]\d)"
_PREFIXES = {
    ("sk-", "k_live", "k_test", "whsec_"): r"(?:sk-|[sr]k_(?:live|test)_|whsec_)[\w-]{12,}+",
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"): r"(?:gh[pousr]|github_pat)_\w{16,}+",
    ("akia", "asia"): r"A[KS]IA[A-Z0-9]{16}[A-Z0-9]*+",
    ("aiza", "ya29.", "gocspx-"): r"(?:AIza|ya29\.|GOCSPX-)[\w-]{20,}+",
    ("xox", "xapp-", "glpat-", "glrt-"): r"(?:xox[a-z]|xapp|glpat|glrt)-[\w-]{10,}+",
    (
        "hf_",
        "npm_",
        "gsk_",
        "r8_",
        "shpat_",
        "shpss_",
        "ntn_",
        "sbp_",
        "dop_v1_",
        "lin_api_",
        "sk_",
        "dapi",
    ): (r"(?:(?:hf|npm|gsk|r8|shpat|shpss|ntn|sbp|dop_v1|lin_api|sk)_|dapi)[A-Za-z0-9]{24,}+"),
    (
        "pypi-",
        "xai-",
        "pplx-",
        "tvly-",
        "nvapi-",
        "lsv2_",
        "pcsk_",
        "hvs.",
        "dckr_pat_",
        "sntrys_",
        "atatt",
    ): (r"(?:(?:pypi|xai|pplx|tvly|nvapi)-|(?:lsv2|pcsk|dckr_pat|sntrys)_|hvs\.|ATATT)[\w=-]{24,}+"),
    ("sg.",): r"SG\.[\w-]{16,40}+\.[\w-]{16,}+",
    (":aa",): r"\d{8,10}:AA[\w-]{30,}+",
}
_ID_NAMES = tuple(
    re.split(
        r"\s*,\s*",
        """ssn, ss#, social security, my social is, social insurance, passport, driver's licen, drivers licen,
        drivers' licen, drivers’ licen, driver’s licen, driver licen,
        driving licen, national id, national insurance, my id number, id card,
        identity card, identity number, tax id, tax number, tax file, taxpayer, itin, my sin is, sin number, tfn,
        nhs number, medicare, bsn, aadhaar, pan card, pan number, codice fiscale, personnummer, pesel, curp,
        steuerid, steuer-id, steuernummer, personalausweis, ausweisnummer, reisepass, sozialversicherung,
        passeport, sécurité sociale, numéro de sécu, pasaporte, dni, cpf, 身份证, 护照, マイナンバー, パスポート""",
    )
)

_SECRETS = (
    _Secret(
        "private_key",
        ("private key",),
        r"-{3,5} ?BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{0,5}+"
        r"(?:(?:\s|\\[nr])*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}+|[A-Za-z0-9+/=]{16,}+"
        r"|[A-Za-z0-9+/=]++(?=[\r\n\\]|\.\.\.|\Z| ?---)))*+"
        r"(?:(?:\s|\\[nr]|\.)*+-{3,5} ?END [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{0,5})?",
    ),
    _Secret(
        "private_key",
        ("private key",),
        r"(?<![A-Za-z0-9+/=])(?:[A-Za-z0-9+/=]{16,}+(?:\s|\\n)*+)++[A-Za-z0-9+/=]{0,15}+(?:\s|\\n)*+"
        r"(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
        lambda match: match[0].endswith("KEY-----"),
    ),
    _Secret("jwt", ("eyj",), r"(?a)(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{4,}+(?:\.[\w-]++){0,3}"),
    *(
        _Secret("api_key", cues, rf"(?a)(?:{_START}|(?<=\\n)){pattern}", _is_random)
        for cues, pattern in _PREFIXES.items()
    ),
    _Secret(
        "token",
        ("hooks",),
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,}+)",
    ),
    _Secret("password", ("://",), r"://[^\s:/@]{0,100}+:([^\s/]{1,200})@(?=[\w\[])", _is_literal),
    _Secret("token", ("://",), r"(?a)://([\w-]{20,200}+)@(?=[\w\[])", _is_scrambled),
    _Secret("private_key", ("age-secret",), r"AGE-SECRET-KEY-\w++"),
    _Secret("password", ("curl",), r"\s(?:-u|--user)[ =][\"']?[^\s:]{1,100}+:([^\s\"']++)", _is_literal),
    _Secret(
        "password",
        ("mysql", "sshpass", "redis-cli", "login"),
        r"(?:mysql\w{0,5} [^\n]{0,100}?-p|sshpass -p ?|redis-cli [^\n]{0,100}?(?<= )-a "
        r"|(?:docker|podman|az|oc|registry) login [^\n]{0,100}?(?<= )-p )(\S++)",
        _is_literal,
    ),
    _Secret("token", ("bearer",), r"(?ai)\bbearer {1,3}([\w.~+/=-]{7,}[\w=])", _is_key),
    _Secret(
        "token",
        ("authorization",),
        rf"(?ai)authorization{_ASSIGN}[\"']?(?:\w++ )?([\w.~+/=-]{{8,}}+)",
        _is_key,
    ),
    _Secret(
        "token",
        ("cookie", "sig"),
        r"(?i)(?:cookie: [\w-]{1,40}+|[?&](?:sig|[\w-]{0,10}signature))=([^\s&\"']{12,}+)",
    ),
    _Secret(
        "password",
        _PASSWORD_CUES,
        rf"(?i)(?:{_PASSWORD}|_pass)(?:\\?\"\s?:\s?| ?=(?!=) ?|>){_VALUE}",
        _is_literal,
    ),
    _Secret(
        "password",
        ("phrase",),
        rf"(?i)(?:pass|seed |recovery )phrase(?:{_IS}|: )"
        r"((?!not |too |in |on |the |stored )[a-z]++(?: [a-z]++){3,23})",
    ),
    _Secret(
        "password",
        ("mnemonic", " words"),
        rf"(?i)(?:mnemonic|(?:seed|recovery|wallet) words)(?:{_IS}|{_ASSIGN}| are:? )[\"']?"
        r"((?:(?!the |and |for )[a-z]{3,8}+\b,? ?){12,24})",
    ),
    _Secret(
        "password",
        ("security", "secret", "maiden"),
        r"(?i)(?:(?:security|secret) answer|answer to \w+ (?:security|secret) question|mother['’]s maiden name)"
        rf"(?:{_IS}|{_ASSIGN})([^.,;\n]{{2,60}}+)",
    ),
    _Secret(
        "password",
        ("password", "passphrase", "passcode"),
        rf"(?i)(?<!\S)[\"'`]?([^\s\"'`]{{6,60}}+)[\"'`]? (?:as|is) (?:the|my|our|your) "
        rf"(?:\w+ )?{_PASSWORD}(?! \w{{5}})",
        _is_scrambled,
    ),
    _Secret(
        "password",
        ("login", "log in", "sign in", "cred"),
        r"(?i)\b(?:log ?in|sign in|creds|credentials)(?: \w+){0,3}?:? "
        r"[\w.@-]{2,60}+(?: / |:(?!//|\d+\b))(\S{5,59}[^\s.,])",
        _is_scrambled,
    ),
    _Secret(
        "password",
        ("pass:", "pass="),
        rf"(?i)\buser(?:name)?\b[^\n]{{1,60}}?\spass{_ASSIGN}{_VALUE}",
        _is_scrambled,
    ),
    _Secret("password", ("pass",), rf"(?i)\bpass(?:{_IS}|{_ASSIGN}| ){_VALUE}", _looks_made_up),
    _Secret(
        "token",
        ("otp", "2fa", "mfa"),
        r"(?i:t?otp|2fa|mfa) (?i:secret|seed|key)\W{1,3}(?:is )?([A-Z2-7]{16,}+)",
    ),
    _Secret(
        "pin",
        (" code", "otp"),
        rf"(?i)\b(?:{_CODE_NAME} code|otp|code (?:\w+ )?(?:texted|sent|emailed)(?: to)? me)(?:{_IS}|{_ASSIGN}| )"
        r"((?=[a-z-]{0,12}\d)[a-z\d]{4,}+(?:-[a-z\d]++){0,5})",
    ),
    _Secret("password", ("--pass",), rf"--password {_VALUE}", _is_literal),
    _Secret(
        "password", _PASSWORD_CUES, rf"(?i){_PASSWORD}(?:{_IS}|{_ASSIGN}|:\s{{1,3}}+){_VALUE}", _is_password
    ),
    _Secret(
        "password",
        _PASSWORD_CUES,
        rf"(?i){_PASSWORD} ?+(?![:=：\]]){_VALUE}",
        lambda match: (
            bool(re.fullmatch(r"(?=.*\d)[A-Za-z0-9][!-~]{5,60}", _value(match))) and _is_literal(match)
        ),
    ),
    _Secret("api_key", _KEY_CUES, rf"(?i){_KEY}(?:{_IS}|{_ASSIGN}){_VALUE}", _is_key),
    _Secret(
        "api_key",
        _KEY_CUES,
        rf"(?i)(?:{_KEY}|\bkey)(?:{_IS}|{_ASSIGN}"
        rf"| )[\"'`]?((?=[a-z_+/-]{{0,30}}+\d)(?![\w-]{{0,30}}+[.(])(?a:[\w+/=-]{{20,}}+))",
        _is_key,
    ),
    _Secret(
        "pin",
        ("pin", "cvv", "cvc", "security code"),
        rf"(?i)\b(?:pin|cvv2?|cvc|security code)(?: code| number)?(?:{_IS}|{_ASSIGN}"
        rf"| )(\d{{3,8}}){_NUMBER_END}",
    ),
    _Secret("token", _ANY_DIGIT, r"(?<![^\s\"'`=:(])[A-Za-z0-9]{32,200}+(?![\w/+-]|\.\w)", _is_noise),
    _Secret("government_id", ("0",), rf"{_START}\d{{17}}[\dXx]{_END}", _checksum("cn.ric")),
    _Secret(
        "card",
        ("0",),
        rf"{_NUMBER_START}(?:\d{{13,19}}|\d{{4}}(?:[ .\u00a0-]{{1,2}}\d{{4}}){{3}}"
        rf"|\d{{4}}[ -]\d{{6}}[ -]\d{{4,5}}){_NUMBER_END}",
        _is_card,
    ),
    _Secret("government_id", ("0",), rf"{_NUMBER_START}\d{{3}}-\d\d-\d{{4}}{_NUMBER_END}"),
    _Secret("government_id", ("0",), rf"{_START}\d{{3}}\.\d{{3}}\.\d{{3}}-\d\d{_END}", _checksum("br.cpf")),
    _Secret("government_id", ("0",), rf"{_START}\d{{8}}-?[A-Z]{_END}", _checksum("es.dni")),
    _Secret("government_id", _ANY_DIGIT, rf"{_START}[A-Z]{{2}}(?: ?\d\d){{3}} ?[A-D]{_END}"),
    _Secret(
        "government_id",
        _ID_NAMES,
        rf"(?<![A-Za-z])(?i:{'|'.join(_ID_NAMES)})[^\d\n.\[]{{0,25}}?\.? ?{_START}"
        r"([A-Z]{0,6}-?\d[A-Z\d]*+(?:(?:[ ./]|-[A-Z]{0,2})\d[A-Z\d]*+){0,7}+)",
        lambda match: (
            len(_value(match)) >= 7
            and not re.fullmatch(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d+", _value(match))
        ),
    ),
)
_CUES = frozenset(cue for secret in _SECRETS for cue in secret.cues)
