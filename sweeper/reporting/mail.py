"""Mails a text as cron would. cron itself sends nothing until its job has ended."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from email.message import EmailMessage

_PATIENCE = 30  # seconds


def send_mail(subject: str, text: str, environment: Mapping[str, str] = os.environ) -> bool:
    """Returns whether the system took it. An empty MAILTO asks for no mail."""
    program = shutil.which("sendmail", path=os.pathsep.join([environment.get("PATH", os.defpath), "/usr/sbin"]))
    recipient = environment.get("MAILTO", environment.get("LOGNAME"))
    if not (program and recipient):
        return False
    try:
        message = EmailMessage()
        message["To"], message["Subject"], message["Auto-Submitted"] = recipient, subject, "auto-generated"
        if sender := environment.get("MAILFROM"):
            message["From"] = sender
        message.set_content(text)
        subprocess.run([program, "-i", "-t"], input=bytes(message), capture_output=True, timeout=_PATIENCE, check=True)
    except (OSError, ValueError, subprocess.SubprocessError):
        return False
    return True
