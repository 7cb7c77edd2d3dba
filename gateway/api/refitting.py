"""The commands that replace a profile whose bound audits have found broken."""

import os
import shlex

from gateway.api.gateway import AsyncGateway
from gateway.learners import DEFAULT_ENCODER
from gateway.policy.guarantee import Guarantee
from gateway.records.counts import Subject


def refit_commands(
    gateway: AsyncGateway, records: str, subject: Subject, guarantee: Guarantee, since: str
) -> list[str]:
    served = gateway.registry.select(subject.model)
    if (fitted := served.profiles.fitted.get(subject.question)) is None:
        # A reload has just replaced it.
        return []
    settings = served.settings
    flags = {"--records": records, "--since": since, "--max-error": f"{guarantee.max_error:g}"}
    if gateway.source.file:
        flags["--config"] = gateway.source.file
    if subject.model:
        # The config file says the rest.
        flags["--model"] = subject.model
    else:
        backend = "" if settings.backend == "auto" else settings.backend
        flags |= {
            "--backend": backend,
            "--upstream": settings.upstream or "",
            "--model": settings.model or "",
        }
        if (head := fitted.entry.head) and head.encoder and head.encoder.source != DEFAULT_ENCODER:
            flags["--encoder"] = settings.encoder or head.encoder.source
    flags |= {"--teacher": guarantee.teacher.name if guarantee.teacher else "", "--out": fitted.path}
    words = [word for flag, value in flags.items() if value for word in (flag, value)]
    for risk in guarantee.option_risks:
        words += [f"--min-{risk.measure}={guarantee.name}:{risk.name}={risk.least:g}"]
    if not (shape := fitted.entry.policy.shape).is_all_text:
        # Fewer rows might be read otherwise, and some of these were the user's corrections.
        words += [f"--field={one.name}={one.kind}" for one in shape.fields]
    server = os.getppid() if gateway.settings.workers > 1 else os.getpid()
    return [shlex.join(["systemone-gateway", "fit", *words]), f"kill -HUP {server}"]
