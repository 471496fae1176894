# Build from the repository's root: docker build -f deploy/Dockerfile -t stream-miner .
FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/stream-miner \
    && /opt/stream-miner/bin/pip install --no-cache-dir "/source[cluster,registry]"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/stream-miner /opt/stream-miner
RUN useradd --uid 10001 --create-home miner && install -d -o miner /var/cache/stream-miner
ENV PATH=/opt/stream-miner/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/stream-miner \
    STREAM_MINER_HTTP__HOST=0.0.0.0
USER 10001
WORKDIR /home/miner
# The kernels are compiled for the whole family of processors, so that no container waits for them.
RUN NUMBA_CPU_NAME="$([ "$(uname -m)" = x86_64 ] && echo x86-64-v3 || echo generic)" NUMBA_CPU_FEATURES="" \
    python -m stream_miner.service.warm_up
EXPOSE 9464
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/healthz')"]
ENTRYPOINT ["stream-miner"]
CMD ["run"]
