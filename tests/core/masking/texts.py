"""Ways of writing a credential, and ordinary texts. Tokens are built from parts, so that no scanner sees a leak."""

import random
import string


def jumble(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def _ways(secret, lines):
    return [(line.replace("¶", "\n").replace("§", secret), secret) for line in lines.strip().splitlines()]


def _key(kind, headers=""):
    body = f"{jumble(64)}\n{jumble(63)}/\nQmx9=="
    return f"-----BEGIN {kind}-----\n{headers}{body}\n-----END {kind}-----", body


HEX = jumble(32, "0123456789abcdef")
_PREFIXES = "glrt- ya29. GOCSPX- SG. dop_v1_ dckr_pat_ hvs. dp.pt. shpat_ gsk_ xai- pplx- r8_ lin_api_ ntn_ tskey- sbp_"

# Each is a text, and the secret in it.
CREDENTIALS = [
    *_ways(
        "Tr0ub4dor-xK9",
        """
echo § | docker login -u bob --password-stdin
echo '§' | sudo -S ls
echo bob:§ | chpasswd
gh secret set DEPLOY_TOKEN --body §
password\uff1a§
password -> §
password - §
Password \u2192 §
password\xa0= §
password (prod): §
password = \u201c§\u201d
the password is \u2018§\u2019
<b>Password:</b> §
DB_PASSWORD: !!str §
next=password%3D§&x=1
Your new password:¶¶```¶§¶```
requests.get(url, auth=('bob', '§'))
psk="§"
GITHUB_PAT=§
smbclient -U bob%§ //host/share
ldapsearch -D cn=a -w §
unzip -P § a.zip
htpasswd -b users bob §
sqlplus scott/§@db
jdbc:oracle:thin:scott/§@db:1521
vault login §
""",
    ),
    *_ways(
        "hunter2",
        r"""
DB_PASS=§
export MYSQL_PWD=§
PGPASSWORD=§ psql -h db
STRIPE_KEY=§
SECRET_KEY_BASE=§
MY_TOKEN_FOR_CI=§
KEY_2=§
ENV ADMIN_PASS §
set SMTP_PASS=§
$env:API_KEY = "§"
db.password=§
password = §
pass: §
  DEPLOY_KEY: §
password: |¶  §
- name: DB_PASSWORD¶  value: §
{"name": "DB_PASSWORD", "value": "§"}
{'passwd': '§'}
:password => "§"
password := "§"
password: str = "§"
os.environ["API_KEY"] = "§"
define('DB_PASSWORD', '§');
connect(user="app", password="§")
<password>§</password>
**Password:** §
**API key**: `§`
| password | § |
The password is §.
the password for the staging db is §
I set the password to § yesterday
Here is the password:¶§
machine example.org login ann password §
login --password § --verbose
login --password=§
deploy --api-key §
curl -u ann:§ https://example.org
curl --user 'ann:§' https://example.org
mysql -u root -p§ shop
sshpass -p § ssh box
docker login -u ann -p § registry.example.org
redis-cli -h cache -a §
CREATE USER ann IDENTIFIED BY '§';
ALTER ROLE ann WITH PASSWORD '§';
Server=db;User Id=sa;Password=§;Encrypt=true
jdbc:postgresql://db/shop?user=ann&password=§&ssl=true
redis://:§@cache:6379/0
ann:§@tcp(db:3306)/shop
""",
    ),
    *_ways("Tr0ub4dor&3(x)!<9>;Zq", "DB_PASSWORD=§\npassword: §\nrun --secret §\npassword = '§'"),
    *_ways("correct horse battery staple", 'PASS="§"\npassword: §\npassphrase: §\nsecret: `§`\n{"password": "§"}'),
    *_ways("Wq7\"Zk9'Xv2`Lm4\\Jh6", "ADMIN_PWD=§\npassword: '§'"),
    *_ways("Wq7z@Zk9x@Xv2c", "postgres://ann:§@db/shop\namqp://ann@example.org:§@queue"),
    *_ways("Wq7z/Zk9x#Xv2c", "https://ann:§@example.org/repo.git"),
    *_ways("My dog has 4 Legs", "password: §\ndb_password = §\nThe passphrase is §."),
    *_ways("a1b2c3d4e5", "https://§@example.org/a.git\nhttps://§:@example.org\nhttps://§:x-oauth-basic@example.org"),
    *_ways(
        "swordfish",
        """
db.example.org:5432:shop:ann:§
localhost:7000:*:ann:§
*:*:*:postgres:§
machine example.org login ann password §
machine example.org¶  login ann¶  password §
machine example.org password § login ann
default login ann password §
use § as the password
Log in with "§" as your admin password and deploy.
""",
    ),
    *_ways(
        "4821",
        """
PIN: §
SIM_PIN=§
AUTH_PIN=§
{"pin": §, "user": "ann"}
{"otpCode": "§"}
the PIN for the card is §.
I set the PIN to §
Your verification code is §
**One-time code:** 77§
2FA code: §
""",
    ),
    *_ways("482 913", "OTP: §"),
    *_ways(
        "hunter2x",
        """
login: alice / §
**Login:** `alice` / `§`
creds are alice:§
credentials: alice@example.org / §
Passwort: §
Passwort für db: §
el password es §
password是§
Das Kennwort ist §
DB_SENHA=§
La contraseña es §
CONTRASEÑA: §
mot de passe : §
Пароль: §
{"пароль": "§"}
パスワードは§
密码\uff1a§
数据库密码是§
비밀번호: §
비밀번호는 §
""",
    ),
    *_ways("secret", "DB_PASS=§"),
    *_ways("pässwörd9ß", "DB_PASS=§"),
    *_ways("904172", 'DB_PASS=§\n{"password": §, "user": "ann"}'),
    *_ways(
        HEX,
        r"""
Authorization: token §
curl -H "Authorization: Basic §" https://example.org
Proxy-Authorization: Negotiate §
X-Api-Key: §
PRIVATE-TOKEN: §
Ocp-Apim-Subscription-Key: §
Cookie: theme=dark; sid=§
Set-Cookie: sid=§; Path=/
curl -b 'sid=§' https://example.org
https://example.org/v1?key=§&page=2
https://example.org/blob?sv=2024&sig=§
{"auths": {"example.org": {"auth": "§"}}}
{"clientSecret":"§"}
//registry.example.org/:_authToken=§
AccountName=shop;AccountKey=§;EndpointSuffix=example.org
use the key § for now
my token is §
https://hc-ping.com/§
""",
    ),
    *((f"try {prefix}{HEX} now", HEX) for prefix in _PREFIXES.split()),
    *_ways(jumble(40), "§\nuse this: §.\nhttps://§@example.org/repo.git\nhttps://example.org/back?code=§"),
    *_ways(f"{jumble(13)}/{jumble(7)}+{jumble(18)}", "aws wants § here"),
    *_ways(f"{jumble(20)}-{jumble(9)}_{jumble(12)}", "(§)"),
    *_ways(jumble(48, string.ascii_lowercase + string.digits), "try §"),
    _key("RSA PRIVATE" + " KEY", f"Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{HEX.upper()}\n\n"),
    _key("ENCRYPTED PRIVATE" + " KEY"),
    _key("OPENSSH PRIVATE" + " KEY"),
    _key("PGP PRIVATE" + " KEY BLOCK", "Version: GnuPG v2\n\n"),
]

_UUID = "7c65c1e5-82e2-4662-b728-b4fa42485e3a"
ORDINARY = rf"""
OUTPUT_PATH=build/out2 and file_pattern: src2/*.py
def get_token(self) -> Token2:
token -> parser -> tree
the password - which nobody knows - has expired
echo $TOKEN | docker login -u bob --password-stdin
vault login -method=oidc
commit {jumble(40, "0123456789abcdef")} fixes it
image@sha256:{jumble(64, "0123456789abcdef")}
md5 {HEX} and {HEX.upper()}
session {_UUID} and {_UUID.upper()}
rollout-2026-07-10T13-13-00-{_UUID}.jsonl
/home/ann/.claude/projects/-home-ann-Work-shopV2/{_UUID}.jsonl
/var/folders/zz/{jumble(30, string.ascii_lowercase + string.digits)}/T/tmpA1b2C3
src/main/java/org/example/OAuth2TokenV2Controller.java
https://github.com/ann/shop/pull/304/files#diff-{HEX}
https://docs.example.org/document/d/{jumble(44)}/edit
https://example.org:8443/users/@ann
ssh://git@example.org:22/ann/shop.git
git@example.org:ann/shop.git
toolu_01{jumble(22)}
toolu_vrtx_01{jumble(22)}
srvtoolu_01{jumble(22)}
msg_bdrk_01{jumble(22)}
call_{jumble(32)}
chatcmpl-{jumble(29)}
rs_{HEX}{HEX}
thr_k3v9x2m7qa
<tool-use-id>{jumble(36)}</tool-use-id>
{{"threadId": "{jumble(36)}"}}
"integrity": "sha512-{jumble(86)}=="
AbstractSingletonProxyFactoryBeanDefinitionReader
test_a_sweep_goes_on_from_each_format_2_and_forgets_nothing
convertUtf8ToUtf16LeWithBomAndCrc32Check
TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256
x86_64-unknown-linux-gnu-gcc-12-20260710T131300Z
feature/PROJ-1234-add-OAuth2-to-the-v2-API
rnd_seed_for_the_second_run
max_tokens=4096
MAX_TOKENS=4096
MAX_THINKING_TOKENS=32000
{{"input_tokens": 1800, "cachedInputTokens":12,"totalTokens":1812}}
{{"password": null, "secret": false, "api_key": {{"env": "X"}}}}
{{"key": "colour", "value": "red"}}
{{"idempotencyKey": "{HEX}"}}
key={_UUID}
tokens: 12k
token_count: 123456789
TOKEN_LIMIT=200000
PASS: test_login_with_a_password
PASS: TestOAuth2Flow (0.02s)
--- PASS: TestKeys/ed25519
PASS src/auth/token2.test.ts
12 passed, 0 failed
PASSED=120 FAILED=0
second pass: 120ms
The first pass is done
BYPASS=true
PWD=/home/ann/shop
OLDPWD=/tmp
KEY_FILE=id_ed25519
SSH_AUTH_SOCK=/run/user/1000/agent
key_env = "PINKY_SESSION_SECRET"
DB_PASS=$ADMIN_PASS
API_KEY=${{API_KEY}}
GH_TOKEN=$(gh auth token)
GH_TOKEN: ${{{{ secrets.GH_TOKEN }}}}
DB_PASS=<your password>
DB_PASS=
USE_TOKEN=false
password: str
password: string;
sorted(rows, key=lambda row: row.id)
key = cache.get(name)
for key, value in rows.items():
if password == other:
input("Password: ")
["password", "username"]
KeyError: 'name'
Author: Ann <ann2@example.org>
primary key (id)
The key is to keep it simple.
The key point: nothing is lost.
Rotate the API key before Friday.
The token is expired, so log in again.
The password is stored in 1Password.
The password is wrong
Hash the password with argon2id.
Use a key of 2048 bits, or an ed25519 key.
The secret to good tests is speed.
Press the key F12 twice
It used 1200 tokens in 3 turns
Pass --password to give it, or use the --token flag
docker login --password-stdin
docker run -u 1000:1000 -p 8080:80 shop
docker run -u node:node shop
date -u +%H:%M
mkdir -p build/v2
mysql -u root -p shop
The cookie is set at login
| key | meaning |
[agent | auth | internal | 2026-07-10 13:13:00 UTC]
  [2026-07-10T13:13:00Z] api-auth: build2024 is ready
signal: SIGTERM15
design: version2
https://alice@example.org/a.git and https://alice2024@example.org
ssh://git@example.org and ssh://k8sadmin@example.org
12:30:45:123:456
src/main.rs:5432:17:error:expected
app.log:5432:INFO:root:started
config.yml:1204:image:redis:latest
arn:aws:logs:*:*:log-group:shop
2001:5432:abcd:ef01:2345::1
the default login and password are in the vault
this machine needs password rotation
pin the version, or pin to 2024
pin: 2024.1 and LED_PIN=13
spin: 4000 and ping: 1200
exit code: 1234
the verification code is wrong
login: success / failure
login: localhost:8080/login2
login: auth.py:42:boom
creds are in vault:prod
use bcrypt as the password hash
use it as the password
use GITHUB_TOKEN as the password
Das Passwort ist abgelaufen
La contraseña es incorrecta
resenha: excelente
Пароль: не задан
パスワードは変更されました
密码是必填项
-----BEGIN CERTIFICATE-----
""".strip().splitlines()
