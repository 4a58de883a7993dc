# From the repository's root: docker build --file deploy/Dockerfile --tag hairspring .
FROM python:3.15-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY shared shared
COPY services services
RUN python -m venv --without-pip /opt/hairspring \
    && pip --python /opt/hairspring/bin/python install --no-cache-dir --constraint constraints.txt .

FROM python:3.15-slim
COPY --from=build /opt/hairspring /opt/hairspring
# asyncpg looks its user up by id, and looks for certificates in that user's home.
RUN useradd --uid 10001 --no-create-home --home-dir /nonexistent hairspring
ENV PATH=/opt/hairspring/bin:$PATH HAIRSPRING_HOST=0.0.0.0
USER 10001:10001
EXPOSE 8470
ENTRYPOINT ["hairspring"]
CMD ["--help"]
