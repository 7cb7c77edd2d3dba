# The gateway. From the repository's root: docker build -f docker/Dockerfile -t systemone-gateway .
FROM python:3.11-slim AS build
# "local" adds the embedded engine, "records" the records, "tables" Parquet and Excel files, and "otel" the
# export of spans.
ARG EXTRAS=""
ARG PIP_EXTRA_INDEX_URL
WORKDIR /src
COPY . .
RUN python -m venv /opt/gateway \
    && /opt/gateway/bin/pip install --no-cache-dir ".[learn${EXTRAS:+,$EXTRAS}]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home gateway && install -d -o gateway /cache
COPY --from=build /opt/gateway /opt/gateway
# Every cache goes to /cache, so that the root can be read-only.
ENV PATH=/opt/gateway/bin:$PATH HF_HOME=/cache XDG_CACHE_HOME=/cache SYSTEMONE_HOST=0.0.0.0 SYSTEMONE_PORT=8011
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001
EXPOSE 8011
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import os, urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:%s/health' % os.environ['SYSTEMONE_PORT'])"]
ENTRYPOINT ["systemone-gateway"]
CMD ["serve"]
