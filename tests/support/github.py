"""GitHub's REST API on loopback: tokens, paging, ETags, issues, pull requests and checks."""

import base64
import subprocess
import time
from hashlib import sha256
from itertools import count
from urllib.parse import urlencode

from support.loopback import Answer, Loopback, route
from support.repos import git

REPO = r"/repos/([\w.-]+/[\w.-]+)"
NOT_FOUND = Answer(404, {"message": "Not Found"})


class Repository:
    """What the server knows of a repository. The records are GitHub's JSON, and tests may change them."""

    def __init__(self, server, name, bare):
        self.server, self.name, self.bare = server, name, bare
        self.remote = f"{server.url}/{name}.git"
        self.issues, self.pulls, self.files = {}, {}, {}  # by number; a pull request is an issue too
        self.comments, self.reviews, self.review_comments, self.issue_events = [], [], [], []
        self.checks, self.statuses = {}, {}  # by commit
        self.workflows, self.jobs, self.contents = [], {}, {}  # runs of Actions; their jobs by run; files by path
        self.permissions = {"owner": "admin", server.login: "write"}

    def issue(self, title, body=None, *, user="owner", labels=()):
        number = len(self.issues) + 1
        url = f"{self.server.url}/{self.name}/issues/{number}"
        self.issues[number] = self._record(body, user, url, number=number, title=title, state="open", labels=[])
        for label in labels:
            self.label(number, label, user=user)
        return self.issues[number]

    def label(self, number, name, *, user="owner"):
        self.issues[number]["labels"].append({"name": name})
        self.issue_events.append(
            {"number": number, "event": "labeled", "label": {"name": name}, "actor": {"login": user}}
        )
        self.touch(number)

    def pull(self, title, body=None, *, head="topic", base="main", user="owner", files=(), draft=False):
        issue = self.issue(title, body, user=user)
        number = issue["number"]
        issue["html_url"] = issue["html_url"].replace("/issues/", "/pull/")
        self.pulls[number] = issue | {"head": {"ref": head, "sha": ""}, "base": {"ref": base}, "merged_at": None}
        self.pulls[number]["draft"] = draft
        issue["pull_request"] = {"html_url": issue["html_url"], "merged_at": None}
        self.files[number] = [{"filename": name, "status": "modified"} for name in files]
        return self.pulls[number]

    def comment(self, number, body, *, user="owner"):
        return self._add(self.comments, number, body, user, issue_url=f"{self._api}/issues/{number}")

    def review(self, number, body, *, state="CHANGES_REQUESTED", user="owner"):
        review = self._add(self.reviews, number, body, user, state=state)
        review["submitted_at"] = review.pop("created_at")
        return review

    def review_comment(self, number, body, path, line=1, *, user="owner", **more):
        more = {"diff_hunk": "@@ -1 +1 @@", "pull_request_url": f"{self._api}/pulls/{number}"} | more
        return self._add(self.review_comments, number, body, user, path=path, line=line, **more)

    def check(self, sha, name, conclusion, summary=""):
        status = "completed" if conclusion else "in_progress"
        run = {"id": next(self.server.ids), "name": name, "status": status, "conclusion": conclusion, "head_sha": sha}
        output = {"title": name, "summary": summary, "text": None}
        self.checks.setdefault(sha, []).append(run | {"output": output, "html_url": f"{self.server.url}/runs/1"})

    def job(self, sha, name, conclusion, *, minutes=1, log=""):
        """A run of the workflow ci.yml with one job, which is also listed as a check run."""
        self.check(sha, name, conclusion, None)
        check = self.checks[sha][-1]
        check["app"] = {"slug": "github-actions"}
        job = {key: check[key] for key in ("id", "name", "status", "conclusion", "head_sha", "html_url")}
        self.workflows.append(job | {"workflow_id": 1, "event": "pull_request", "path": ".github/workflows/ci.yml"})
        times = {"started_at": "2026-12-01T10:00:00Z", "completed_at": f"2026-12-01T10:{minutes:02}:14Z"}
        self.jobs[job["id"]] = job | times | {"log": log}

    def close(self, number, *, merged=False):
        self.touch(number, state="closed", closed_at=self.server.now())
        if merged:
            self.pulls[number]["merged_at"] = self.issues[number]["pull_request"]["merged_at"] = self.server.now()

    def touch(self, number, **changes):
        for records in (self.issues, self.pulls):
            records.get(number, {}).update(changes, updated_at=self.server.now())

    def tip(self, branch):
        try:
            return git(self.bare, "rev-parse", "--verify", f"refs/heads/{branch}") if self.bare else "0" * 40
        except subprocess.CalledProcessError:
            return None

    @property
    def _api(self):
        return f"{self.server.url}/repos/{self.name}"

    def _add(self, records, number, body, user, **more):
        records.append(self._record(body, user, self.issues[number]["html_url"], number=number, **more))
        records[-1]["html_url"] += f"#comment-{records[-1]['id']}"
        self.touch(number)
        return records[-1]

    def _record(self, body, user, url, **more):
        now = self.server.now()
        return {
            "id": next(self.server.ids),
            "body": body,
            "user": {"login": user, "type": "Bot" if user.endswith("[bot]") else "User"},
            "author_association": "COLLABORATOR" if user in self.permissions else "NONE",
            "html_url": url,
            "created_at": now,
            "updated_at": now,
        } | more


class GitHubServer(Loopback):
    def __init__(self, token="dummy-github-token", page_size=100):
        super().__init__()
        self.token, self.page_size, self.login = token, page_size, "token-holder"
        self.repos, self.ids, self._clock = {}, count(1000), count(int(time.time()) - 86400)

    @property
    def env(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_TOKEN": self.token}

    def now(self):
        """Each reading is a second after the last, so that changes have an order."""
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(next(self._clock)))

    def repo(self, name, checkout=None):
        """Add a repository. A `checkout` gets a real bare remote, which git in this HOME reaches by its URL here."""
        bare = checkout and checkout.with_name(f"{checkout.name}.git")
        repo = self.repos[name] = Repository(self, name, bare)
        if checkout:
            git(checkout, "clone", "-q", "--bare", ".", bare)
            git(checkout, "config", "--global", f"url.{bare}.insteadOf", repo.remote)
            git(checkout, "remote", "add", "origin", repo.remote)
        return repo

    def respond(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            return Answer(401, {"message": "Bad credentials"})
        try:
            answer = super().respond(request)
        except (KeyError, StopIteration):
            return NOT_FOUND
        if request.method == "GET" and answer.status == 200:
            etag = f'W/"{sha256(repr(answer.body).encode()).hexdigest()}"'
            if request.headers.get("If-None-Match") == etag:
                return Answer(304)
            answer.headers["ETag"] = etag
        return answer

    def page(self, request, items, key=None):
        query = request.query
        items = [item for item in items if item.get("updated_at", "9") >= query.get("since", "")]
        if "sort" in query or "direction" in query:
            order = f"{query.get('sort', 'created')}_at"
            items.sort(key=lambda item: item[order], reverse=query.get("direction", "desc") == "desc")
        size, number = min(int(query.get("per_page", 30)), self.page_size), int(query.get("page", 1))
        link = f'<{self.url}{request.path}?{urlencode(query | {"page": number + 1})}>; rel="next"'
        part = items[size * (number - 1) : size * number]
        body = {"total_count": len(items), key: part} if key else part
        return Answer(200, body, {"Link": link} if len(items) > size * number else {})

    @route("GET", "/user")
    def user(self, request):
        return {"login": self.login}

    @route("GET", REPO)
    def repository(self, request, name):
        return {"full_name": name, "default_branch": "main", "clone_url": self.repos[name].remote}

    @route("GET", REPO + "/collaborators/([^/]+)/permission")
    def permission(self, request, name, user):
        return {"permission": self.repos[name].permissions.get(user, "read")}

    @route("GET", REPO + "/(issues|pulls)")
    def list_items(self, request, name, kind):
        query, repo = request.query, self.repos[name]
        items = [
            item
            for item in reversed(getattr(repo, kind).values())
            if query.get("state", "open") in ("all", item["state"])
            and ("labels" not in query or {"name": query["labels"]} in item["labels"])
            and ("head" not in query or query["head"] == f"{name.split('/')[0]}:{item['head']['ref']}")
        ]
        return self.page(request, items)

    @route("GET", REPO + r"/(issues|pulls)/(\d+)")
    def get_item(self, request, name, kind, number):
        item = getattr(self.repos[name], kind)[int(number)]
        if kind == "pulls":
            item["head"]["sha"] = self.repos[name].tip(item["head"]["ref"]) or item["head"]["sha"]
        return item

    @route("GET", REPO + r"/(issues|pulls)(?:/(\d+))?/(comments|reviews|events)")
    def list_parts(self, request, name, kind, number, part):
        repo = self.repos[name]
        comments = repo.comments if kind == "issues" else repo.review_comments
        items = {"comments": comments, "reviews": repo.reviews, "events": repo.issue_events}[part]
        if number and int(number) not in repo.issues:
            return NOT_FOUND
        return self.page(request, [item for item in items if number in (None, str(item["number"]))])

    @route("GET", REPO + r"/pulls/(\d+)/files")
    def list_files(self, request, name, number):
        return self.page(request, self.repos[name].files[int(number)])

    @route("GET", REPO + "/commits/(.+)/(check-runs|status)")
    def list_checks(self, request, name, sha, kind):
        if kind == "status":
            return self.page(request, self.repos[name].statuses.get(sha, []), "statuses")
        return self.page(request, self.repos[name].checks.get(sha, []), "check_runs")

    @route("GET", REPO + "/actions/runs")
    def list_workflows(self, request, name):
        runs = [run for run in self.repos[name].workflows if run["head_sha"] == request.query["head_sha"]]
        return self.page(request, runs[::-1], "workflow_runs")

    @route("GET", REPO + r"/actions/runs/(\d+)/jobs")
    def list_jobs(self, request, name, run):
        return self.page(request, [self.repos[name].jobs[int(run)]], "jobs")

    @route("GET", REPO + r"/actions/jobs/(\d+)/logs")
    def job_log(self, request, name, job):
        if "signed" not in request.query:
            return Answer(302, headers={"Location": f"{self.url}{request.path}?signed=1"})
        return Answer(200, self.repos[name].jobs[int(job)]["log"].encode("utf-8-sig"))

    @route("GET", REPO + "/contents/(.+)")
    def content(self, request, name, path):
        return {"encoding": "base64", "content": base64.encodebytes(self.repos[name].contents[path].encode()).decode()}

    @route("POST", REPO + "/issues")
    def create_issue(self, request, name):
        return self.repos[name].issue(**request.body, user=self.login)

    @route("POST", REPO + "/pulls")
    def create_pull(self, request, name):
        repo, body = self.repos[name], request.body
        if any(pull["head"]["ref"] == body["head"] and pull["state"] == "open" for pull in repo.pulls.values()):
            error = {"code": "custom", "message": f"A pull request already exists for {body['head']}."}
        elif missing := [field for field in ("head", "base") if not repo.tip(body[field])]:
            error = {"code": "invalid", "field": missing[0]}
        elif not 0 < len(body["title"]) <= 256 or len(body.get("body", "")) > 65536:
            error = {"code": "custom", "message": "title or body is too long"}
        else:
            return repo.pull(**body, user=self.login)
        return Answer(422, {"message": "Validation Failed", "errors": [error]})

    @route("PATCH", REPO + r"/issues/(\d+)")
    def update_issue(self, request, name, number):
        self.repos[name].touch(int(number), **request.body)
        return self.repos[name].issues[int(number)]

    @route("PATCH", REPO + r"/pulls/(\d+)")
    def update_pull(self, request, name, number):
        base = {"base": {"ref": request.body["base"]}} if "base" in request.body else {}
        self.repos[name].touch(int(number), **request.body | base)
        return self.repos[name].pulls[int(number)]

    @route("POST", REPO + r"/issues/(\d+)/comments")
    def create_comment(self, request, name, number):
        return self.repos[name].comment(int(number), request.body["body"], user=self.login)

    @route("PATCH", REPO + r"/issues/comments/(\d+)")
    def update_comment(self, request, name, comment_id):
        comment = next(item for item in self.repos[name].comments if item["id"] == int(comment_id))
        comment.update(body=request.body["body"], updated_at=self.now())
        return comment

    @route("DELETE", REPO + r"/issues/comments/(\d+)")
    def delete_comment(self, request, name, comment_id):
        comments = self.repos[name].comments
        comments.remove(next(item for item in comments if item["id"] == int(comment_id)))
        return Answer(204)
