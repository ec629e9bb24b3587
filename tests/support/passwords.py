"""Made-up passwords, in the forms in which people keep them."""

import json
import random
import shlex
import string

ALPHABETS = [
    string.ascii_letters + string.digits + marks
    for marks in (string.punctuation, "!@#$%^&*", "!#$%&()*+,-.:;<=>?@[]^_{|}~")
]


def _sql(value):
    return "'" + value.replace("'", "''") + "'"


FORMS = {
    "env": lambda p: f"PORT=80\nDB_PASSWORD={p}\nHOST=db",
    "export": lambda p: f"export SMTP_PASS={shlex.quote(p)}",
    "python": lambda p: f"password = {p!r}",
    "keyword": lambda p: f"connect(user='app', password={p!r}, port=5432)",
    "typescript": lambda p: f"const dbPassword: string = {json.dumps(p)};",
    "json": lambda p: json.dumps({"user": "app", "password": p}, indent=2),
    "packed json": lambda p: json.dumps({"client_secret": p, "id": "app"}, separators=(",", ":")),
    "yaml": lambda p: f"db:\n  password: {p}\n  port: 5432",
    "quoted yaml": lambda p: f"  adminPassword: {_sql(p)}",
    "ini": lambda p: f"[db]\npassword = {p}\n",
    "properties": lambda p: f"spring.datasource.password={p}",
    "postgres": lambda p: f"ALTER ROLE app WITH PASSWORD {_sql(p)};",
    "mysql": lambda p: f"CREATE USER 'app'@'%' IDENTIFIED BY {_sql(p)};",
    "kubernetes": lambda p: f"  - name: DB_PASSWORD\n    value: {json.dumps(p)}\n",
    "numbered kubernetes": lambda p: f"    11→  - name: API_SECRET\n    12→    value: {p}\n",
    "flag": lambda p: f"deploy --password {shlex.quote(p)} --now",
    "auth": lambda p: f"get(url, auth=('app', {p!r}))",
    "prose": lambda p: f"The password is {p} for now.",
}


def passwords(count, seed=0):
    chance = random.Random(seed)
    while count:
        value = "".join(chance.choices(chance.choice(ALPHABETS), k=chance.choice([12, 16, 20, 24, 32])))
        if not value.isalnum():
            count -= 1
            yield value


def leaks(password, masked):
    """Whether any five of its characters in a row are left."""
    return any(password[at : at + 5] in masked for at in range(len(password) - 4))
