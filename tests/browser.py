"""Headless Chromium, driven through its DevTools pipe with real mouse and key events."""

import base64
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile

import support

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars "
    "--remote-debugging-pipe"
).split()
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27}


class Browser:
    """A context manager. `problems` has the page's exceptions, and `requests` what it loaded."""

    def __init__(self, width=1280, height=1000, flags=()):
        support.require_program("chromium")
        self.profile = tempfile.mkdtemp(prefix="recrep-chromium-")
        flags = [*FLAGS, *flags, f"--user-data-dir={self.profile}"] + [
            "--no-sandbox"
        ] * support.IS_ROOT
        # Chromium reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.unread, self.last_id, self.session = b"", 0, {}
        self.problems, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Network", "Page", "Log"):
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with self.process:
            os.killpg(self.process.pid, signal.SIGKILL)
        shutil.rmtree(self.profile, ignore_errors=True)

    def receive(self):
        while b"\0" not in self.unread:
            is_ready = select.select([self.process.stdout], [], [], support.TIMEOUT)[0]
            if not is_ready or not (more := os.read(self.process.stdout.fileno(), 1 << 20)):
                raise AssertionError("Chromium does not answer")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded"):
            self.problems.append(message["params"])
        if message.get("method") == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        return message

    def call(self, method, **parameters):
        self.last_id += 1
        command = {"id": self.last_id, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.last_id:
            pass
        if "error" in message:
            raise AssertionError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        if "exceptionDetails" in answer:
            raise AssertionError(f"{script}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)

    def open(self, url, ready):
        """Returns the value of the script `ready`, once that is true."""
        self.call("Page.navigate", url="about:blank")
        self.problems, self.requests = [], []
        self.call("Page.navigate", url=url)
        return support.wait_until(lambda: self.evaluate(ready), f"{url} is shown")

    def open_report(self, path):
        if self.open(path.as_uri(), "document.body?.dataset.state") != "ready":
            raise AssertionError(self.text("#subtitle"))

    @staticmethod
    def find(selector, text=None):
        """A script that yields the first matching element, or the first that starts with `text`."""
        return (
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            f".find(found => found.textContent.startsWith({json.dumps(text or '')}))"
        )

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        )

    def text(self, selector):
        return self.texts(selector)[0]

    def box(self, selector, text=None):
        found = self.find(selector, text)
        self.evaluate(f"{found}.scrollIntoView({{block: 'center'}})")
        return self.evaluate(f"{found}.getBoundingClientRect().toJSON()")

    def drag(self, selector, start, end, text=None):
        """From one part of the element's width to another."""
        box = self.box(selector, text)
        for kind, part in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            place = {"x": box["x"] + part * box["width"], "y": box["y"] + box["height"] / 2}
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def click(self, selector, text=None):
        self.drag(selector, 0.5, 0.5, text)

    def press(self, *keys):
        for key in keys:
            text = "\r" if key == "Enter" else key * (len(key) == 1)
            code = KEY_CODES.get(key, 0)
            for kind in ("keyDown", "keyUp"):
                self.call(
                    "Input.dispatchKeyEvent",
                    type=kind,
                    key=key,
                    text=text * (kind == "keyDown"),
                    windowsVirtualKeyCode=code,
                )

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
