# One image for the server, the workers and Prefect. From the top of the repository:
#   docker build -f deployments/Dockerfile -t slowwave .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/slowwave && /opt/slowwave/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/slowwave /opt/slowwave
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home slowwave \
    && install -d -o slowwave -m 700 /data/slowwave /data/slowwave-backups
USER 10001
WORKDIR /home/slowwave
# By default glibc keeps a heap for each thread, which adds a tenth to the memory.
ENV PATH=/opt/slowwave/bin:$PATH SLOWWAVE_HOME=/data/slowwave SLOWWAVE_LOG_FORMAT=json MALLOC_ARENA_MAX=2
# The embedding model (115 MB) is part of the image, so that a container downloads nothing.
RUN ["python", "-c", "from slowwave.text.embedding import LocalEmbedder; LocalEmbedder().embed(['ready'])"]

EXPOSE 8750
HEALTHCHECK --interval=10s --timeout=10s --start-period=5m \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8750/readyz')"]
CMD ["slowwave", "serve", "--host", "0.0.0.0", "--port", "8750"]
