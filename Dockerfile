FROM python:3.13-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY src /src/src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[cluster]" && rm -rf /src

RUN useradd --create-home --uid 1000 objects \
    && install -d -o objects -g objects /data /data/home /data/files
USER objects
# Every node mounts the same /data: the environments, and the files that objects work on.
ENV PROMPT_OBJECTS_HOME=/data/home
VOLUME /data
WORKDIR /data/files

EXPOSE 3000
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:3000/readyz')"]
ENTRYPOINT ["prompt_objects"]
CMD ["serve", "--host", "0.0.0.0"]
