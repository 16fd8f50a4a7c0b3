"""Stands in for S3, STS, the credentials services of instances and containers, and a proxy in front
of them. It is on loopback, connects to nothing, and does what a real server cannot be made to do on
cue.

    fake-aws.py PORT SECRET

It works in the current directory, where it reads
    answer      empty: check each signature and keep the object. Otherwise "hang", "web" (200 to
                anything), or "STATUS CODE [REGION]" and then, optionally, "only WORD_OF_THE_PATH"
    lifetime    of the role's next credentials, in seconds; without it, there is no role
    token       what a web identity or a container has to present
    login       USER:PASSWORD of the proxy
    server.pem  the key and the certificate of what lies behind the proxy's tunnel
and writes "listening", and a line for each request to "requests".
"""

import base64
import hashlib
import hmac
import http.server
import pathlib
import re
import ssl
import sys
import threading
import time
import urllib.parse

PORT, SECRET = int(sys.argv[1]), sys.argv[2]
ROLES = "/latest/meta-data/iam/security-credentials/"
SESSION = "metadata-session"
objects = {}
issued = {}  # by key id: the token, and when it expires


def signature(stamp, scope, request):
    key = b"AWS4" + SECRET.encode()
    digest = hashlib.sha256(request.encode()).hexdigest()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{digest}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def read(name):
    path = pathlib.Path(name)
    return path.read_text(encoding="utf-8").strip() if path.exists() else None


def issue(name):
    seconds = int(read("lifetime"))
    key_id, token = f"{name}{seconds}N{len(issued)}", f"role/session+{len(issued)}=="
    expires = int(time.time()) + seconds
    issued[key_id] = token, expires
    return key_id, token, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(expires))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_request(self, code="-", size="-"):
        pass

    def note(self, *words):
        with open("requests", "a", encoding="utf-8") as log:
            print(self.command, self.path, *words, file=log)

    def reply(self, status, body=b"", headers=()):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def refuse(self, status, code, region=None):
        """As AWS does for some errors, it quotes the request's credentials."""
        quoted = f"{self.headers['x-amz-security-token']} {self.headers['authorization']}"
        body = f"<Error><Code>{code}</Code><Message>not with {quoted}</Message></Error>"
        self.reply(status, body, [("x-amz-bucket-region", region)] if region else [])

    def is_signed(self, credential, names, stamp, token, query, payload, given):
        key_id, scope = credential.split("/", 1)
        self.note(key_id, scope.split("/")[1], token)
        if key_id in issued and not (token == issued[key_id][0] and time.time() < issued[key_id][1]):
            return False
        path = urllib.parse.quote(urllib.parse.unquote_to_bytes(self.path.split("?")[0]))
        lines = "".join(f"{name}:{self.headers[name]}\n" for name in sorted(names.split(";")))
        request = "\n".join([self.command, path, query, lines, names, payload])
        return given == signature(stamp, scope, request)

    def put_object(self, body):
        answer = pathlib.Path("answer").read_text(encoding="utf-8").split()
        if "only" in answer:
            answer = answer[:-2] if answer[-1] in self.path else []
        if answer:
            self.note(*answer)
        if answer == ["hang"]:
            threading.Event().wait()
        if answer == ["web"]:
            return self.reply(200, "<html>Welcome</html>")
        if answer:
            return self.refuse(int(answer[0]), *answer[1:])
        credential, names, given = re.findall(r"=([^,]*)", self.headers["authorization"])
        unsigned = {n.lower() for n in self.headers if n.lower().startswith("x-amz-")}
        unsigned -= set(names.split(";"))
        if unsigned or not self.is_signed(
            credential, names, self.headers["x-amz-date"], self.headers["x-amz-security-token"],
            "", hashlib.sha256(body).hexdigest(), given,
        ):
            return self.refuse(403, "SignatureDoesNotMatch")
        objects[self.path] = body
        return self.reply(200, headers=[("ETag", '"0"')])

    def get_presigned(self):
        path, _, query = self.path.partition("?")
        given = dict(urllib.parse.parse_qsl(query))
        claimed = given.pop("X-Amz-Signature", None)
        query = urllib.parse.urlencode(sorted(given.items()), quote_via=urllib.parse.quote)
        if claimed and self.is_signed(
            given["X-Amz-Credential"], given["X-Amz-SignedHeaders"], given["X-Amz-Date"],
            given.get("X-Amz-Security-Token"), query, "UNSIGNED-PAYLOAD", claimed,
        ):
            return self.reply(200, objects[path])
        return self.refuse(403, "AccessDenied")

    def get_metadata(self):
        self.note()
        lifetime = pathlib.Path("lifetime")
        if self.headers["X-aws-ec2-metadata-token"] != SESSION:
            return self.reply(401)
        if not lifetime.exists() or self.path not in (ROLES, ROLES + "web+app"):
            return self.reply(404)
        if self.path == ROLES:
            return self.reply(200, "web+app")
        return self.give_json("ROLEKEY")

    def get_container(self):
        self.note()
        if self.headers["authorization"] != read("token"):
            return self.reply(401)
        return self.give_json("TASKKEY")

    def give_json(self, name):
        key_id, token, when = issue(name)
        return self.reply(200, f"""{{ "Code": "Success", "Type": "AWS-HMAC", "Token": "{token}",
            "AccessKeyId": "{key_id}", "SecretAccessKey": "{SECRET}", "Expiration": "{when}" }}""")

    def passes_proxy(self):
        """Takes a request for the proxy as one for the server behind it."""
        if self.command != "CONNECT" and not self.path.startswith("http://"):
            return True
        login = (self.headers["proxy-authorization"] or " ").split(" ")[1]
        self.note("proxy")
        if base64.b64decode(login).decode() != (read("login") or ""):
            self.reply(407)
            return False
        self.path = re.sub("^http://[^/]*", "", self.path)
        return True

    def do_CONNECT(self):
        if not self.passes_proxy():
            return None
        if not read("server.pem"):
            return self.reply(403)
        self.send_response(200)
        self.end_headers()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("server.pem")
        self.request = context.wrap_socket(self.request, server_side=True)
        return self.setup()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if not self.passes_proxy():
            return None
        form = dict(urllib.parse.parse_qsl(body.decode()))
        role = form["RoleArn"].split("/")[-1]
        self.note(*(form.get(name) for name in
                    ("Action", "RoleArn", "RoleSessionName", "ExternalId", "DurationSeconds")))
        if form["Version"] != "2011-06-15" or "urlencoded" not in self.headers["content-type"]:
            return self.refuse(400, "InvalidAction")
        if form["Action"] == "AssumeRoleWithWebIdentity":
            if form["WebIdentityToken"] != read("token"):
                return self.reply(400, "<ErrorResponse><Error><Code>InvalidIdentityToken</Code>"
                                  f"<Message>not {form['WebIdentityToken']}</Message>")
        else:
            credential, names, given = re.findall(r"=([^,]*)", self.headers["authorization"])
            if "/sts/" not in credential or not self.is_signed(
                credential, names, self.headers["x-amz-date"], self.headers["x-amz-security-token"],
                "", hashlib.sha256(body).hexdigest(), given,
            ):
                return self.refuse(403, "SignatureDoesNotMatch")
        if role == "closed":
            return self.refuse(403, "AccessDenied")
        key_id, token, when = issue(role.upper())
        return self.reply(200, f"""<Result><Credentials><SessionToken>
            {token}
            </SessionToken><SecretAccessKey>{SECRET}</SecretAccessKey><Expiration>{when}</Expiration>
            <AccessKeyId>{key_id}</AccessKeyId></Credentials></Result>""")

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if not self.passes_proxy():
            return None
        if self.path != "/latest/api/token":
            return self.put_object(body)
        self.note()
        return self.reply(200 if self.headers["X-aws-ec2-metadata-token-ttl-seconds"] else 400, SESSION)

    def do_GET(self):
        if not self.passes_proxy():
            return None
        if self.path.startswith("/v1/credentials"):
            return self.get_container()
        return self.get_metadata() if self.path.startswith("/latest/") else self.get_presigned()


server = http.server.ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
pathlib.Path("listening").touch()
server.serve_forever()
