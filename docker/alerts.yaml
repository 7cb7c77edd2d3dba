# Prometheus alert rules. List this file under rule_files.
groups:
  - name: systemone-gateway
    rules:
      - alert: GuaranteeBroken
        expr: max by (model, question) (systemone_guarantee_broken) == 1
        labels: {severity: critical}
        annotations:
          summary: "Audits have found the bound on {{ $labels.question }} broken. Fit a new profile, and reload."

      - alert: AuditsNotLabelled
        expr: >-
          max by (model, question) (systemone_recent_automated) > 1000
          and max by (model, question) (systemone_recent_audits) == 0
        for: 3d
        labels: {severity: warning}
        annotations:
          summary: "Nobody labels the audits of {{ $labels.question }}, so its bound is not being checked."

      - alert: AnswerMixShifted
        expr: max by (model, question) (systemone_mix_shift) > 0.25
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The mix of answers to {{ $labels.question }} is far from the fit's. Look at its audits."

      - alert: DecisionsNotRecorded
        expr: >-
          max by (instance) (systemone_records_down) == 1
          or sum by (instance) (rate(systemone_records_total{result="lost"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can't use its records. Its log says why."

      - alert: TeacherAuditsDropped
        expr: sum by (instance) (rate(systemone_teacher_audits_total{result=~"postponed|dropped"}[30m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The teacher of {{ $labels.instance }} is down, busy or has changed."

      - alert: ReloadFailed
        expr: max by (instance) (systemone_reload_failed) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} still serves its old keys and profiles, and may not start again. Its log says why."

      - alert: NoModelReady
        expr: max by (instance) (systemone_ready) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no model that answers."
