"""Guarantee 6. Keys are put together here so that no scanner takes this file for a leak."""

import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slowwave.text.redaction import MARKER, redact


def table(text):
    rows = [line.strip().split(" | ") for line in text.strip().splitlines()]
    return [row if len(row) > 1 else row[0] for row in rows]


RANDOM = "q7Zx2Lm9Rt4Vb8Nc1Kd5Hf3Jg6Ws0PyAeUiO"
SECRETS = [
    *(
        ("Use {} for that.", prefix + RANDOM)
        for prefix in ("sk-", "sk-ant-api03-", "ghp_", "xoxb-", "AIza", "hf_")
    ),
    ("密钥是{}。", "sk-" + RANDOM),
    ("id {}", "AKIA" + "IOSFODNN7EXAMPLE"),
    ("aws_secret_access_key = {}", "wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCYEXAMPLEKEY"),
    ("Authorization: Bearer {}", RANDOM),
    ("here you go: {}", RANDOM),
    ("git clone https://{}@example.com/a.git", "0123456789abcdef" * 2),
    ('{{"api_key": "{}"}}', RANDOM),
    ("export SERVICE_TOKEN={}", RANDOM),
    ("my api key is {}", "0123456789abcdef" * 2),
    ("session {}", "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + RANDOM),
    ("-----BEGIN RSA PRIVATE" + " KEY-----\n{}\n-----END RSA PRIVATE KEY-----", RANDOM),
    *table("""
    postgres://app:{}@db.example.com/main | s3cr3t!x
    My password is {}. | hunter2
    the wifi password is {} | sunflower
    DB_PASSWORD={} | letmein
    the passphrase is {} | correct horse battery staple
    the passphrase for the vault is {} | paper lamp river stone
    try {} as the password | Kiwi-88-lamp
    sign in with root / {} | Plum7!tree
    username: bob pass: {} | Plum7tree
    redis-cli -h cache -a {} info | Plum7tree
    podman login -u bob -p {} | Plum7tree
    my recovery code is {} | 1942-7730
    the alarm code is {}. | 5519
    MFA secret: {} | KRSXG5CTMVRXEZLU
    Ma clé API est {} | 8c1f2a7b9d3e4f508c1f2a7b
    Mein Passwort ist {} | Sommer2024!
    我的密码是{} | abc12345
    My card is {}. | 4111 1111 1111 1111
    pay with {} please | 5555555555554444
    amex {} | 3782-822463-10005
    My PIN is {}. | 4821
    SSN {} | 078-05-1120
    my social security number is {} | 078051120
    My passport number is {}. | X1234567
    NI number {} | AB 12 34 56 C
    身份证{} | 11010519491231002X
    Mi DNI es {}. | 12345678Z
    the pass is {} | Plum7!tree
    p/w {} | Plum7!tree
    the pasword is {} | Plum7tree
    password for the test db = {} | Plum7tree
    senha: {} | Plum7tree
    мой пароль {} | Plum7tree
    my security answer is {}. | Harbour Lane
    the code they sent me is {} | 771204
    my seed words are {} | oak river lamp stone paper cloud wheel grass tiger bread glass chair
    My drivers' license number is {}. | D1234567
    my social is {} | 078 05 1120
    My NHS number is {}. | 943 476 5919
    my codice fiscale is {} | RSSMRA85T10A562S
    """),
]


@pytest.mark.parametrize(("setting", "secret"), SECRETS)
def test_a_secret_is_replaced_and_stays_so(setting, secret):
    clean = redact(setting.format(secret))
    assert secret not in clean
    assert MARKER.search(clean)
    assert redact(clean) == clean


@pytest.mark.parametrize(
    "text",
    table("""
    commit 394f81f2c0de4b6a9d1e8f7a5b3c2d1e0f9a8b7c
    id 550e8400-e29b-41d4-a716-446655440000
    password = os.environ["DB_PASSWORD"]
    def login(user: str, password: str) -> Token:
    api_key=settings.api_key
    max_tokens=4096
    token = b64encode(userpass).decode()
    if password == other:
    My password is too short.
    I use a password manager.
    The order number is 4111111111111111.
    timestamp 1716544800000
    Call me on +1 415-555-0132 on 2023-05-24.
    pip install scikit-learn task-runner-for-everyone
    The secret is patience.
    My boarding pass is LH12345.
    the second pass is phase_2b
    extend AbstractOAuth2SingletonProxyFactoryBeanImpl
    I use a mnemonic to remember the planets.
    bcrypt is the password hasher
    argon2 is our password hashing scheme
    log in at localhost:8080/admin
    login fails in auth.py:120-135
    The verification code is missing.
    My passport expires in 2031.
    """),
)
def test_code_ids_and_prose_are_left_alone(text):
    assert redact(text) == text


@given(
    st.lists(st.sampled_from([setting.format(secret) for setting, secret in SECRETS]) | st.text(), max_size=5)
)
def test_redacting_twice_changes_nothing(parts):
    once = redact(" ".join(parts))
    assert redact(once) == once


WORDINGS = Path(__file__).with_name("secret_wordings.txt").read_text("utf-8").splitlines()
"""Model-written, with «» around each secret. They were seen while the code was written, so they measure nothing."""
KNOWN_WRONG = {
    "My password contains no spaces: «ILoveParis»",
    "I always use the same password, «cookie»",
    "Please change my password to «Orange Juice 42».",
    "Use password «tigerlily» with user guest.",
    "I changed the password yesterday, and Outlook365 still complains.",
}


def test_secrets_near_a_label_go_and_harmless_talk_stays():
    wrong = set()
    for wording in WORDINGS:
        text, secrets = re.sub("[«»]", "", wording).replace("\\n", "\n"), re.findall("«(.*?)»", wording)
        clean = redact(text)
        assert redact(clean) == clean
        left = [secret for secret in secrets if MARKER.sub("", clean).count(secret) >= text.count(secret)]
        if left or (clean != text and not secrets):
            wrong.add(wording)
    assert wrong == KNOWN_WRONG


@pytest.mark.parametrize(
    "token", ["gldt-" + RANDOM[:20], f"SG.{RANDOM[:22]}.{RANDOM}{RANDOM[:7]}", f"123456789:{RANDOM[:35]}"]
)
def test_a_vendors_token_needs_no_label(token):
    assert redact(f"Try {token}.") == "Try [REDACTED:api_key]."


def test_ordinary_text_does_not_load_the_token_patterns():
    code = "import sys, slowwave.text.redaction as r; r.redact('my password is x'); sys.exit('requests' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("piece", ["password is ", "a.", "mysql -p", "'", "1 ", "密码"])
def test_time_grows_in_line_with_the_text(piece):
    def seconds(repeats):
        start = time.process_time()
        redact("password " + piece * repeats)
        return time.process_time() - start

    assert seconds(4000) < 24 * max(seconds(500), 0.005)
