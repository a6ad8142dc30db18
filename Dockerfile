FROM python:3.11-slim

# The CPU build, since the default one brings several gigabytes of CUDA.
RUN pip install --no-cache-dir torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
COPY . /source
RUN pip install --no-cache-dir -c /source/constraints.txt /source

# Hugging Face Spaces runs a container as the user 1000.
RUN useradd --create-home --uid 1000 sag && install -d -o sag -g sag /data
USER 1000
WORKDIR /home/sag
ENV SAG_MODE=demo SAG_HOME=/data/sag HF_HOME=/data/huggingface
# Docker reaches the app from outside the container's loopback. `docker run -p` decides who else can.
ENV STREAMLIT_SERVER_ADDRESS=0.0.0.0
VOLUME /data

EXPOSE 8501
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://localhost:8501/_stcore/health', timeout=10)"]
CMD ["sag", "app", "--server.headless=true"]
