FROM python:3.12-slim

COPY requirements.txt /src/
RUN pip install --no-cache-dir -r /src/requirements.txt
COPY . /src
RUN pip install --no-cache-dir --no-deps /src \
    && useradd --create-home --uid 10001 tokcore \
    && install -d -o tokcore /cache

USER 10001
WORKDIR /home/tokcore
ENV HF_HOME=/cache/hub \
    TIKTOKEN_CACHE_DIR=/cache/tiktoken \
    STREAMLIT_SERVER_ADDRESS=0.0.0.0 \
    STREAMLIT_SERVER_HEADLESS=true
VOLUME /cache
EXPOSE 8501

HEALTHCHECK --interval=30s --timeout=5s --start-period=20s CMD ["python", "-c", "import os, urllib.request as r; base = os.environ.get('STREAMLIT_SERVER_BASE_URL_PATH', '').strip('/'); r.build_opener(r.ProxyHandler({})).open('/'.join(filter(None, ['http://127.0.0.1:8501', base, '_stcore/health'])))"]
CMD ["tokcore", "serve", "--shared", "--port", "8501"]
