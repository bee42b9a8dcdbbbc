FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/stridelens && /opt/stridelens/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/stridelens /opt/stridelens
RUN useradd --create-home --uid 10001 stridelens
USER 10001
WORKDIR /home/stridelens
ENV PATH=/opt/stridelens/bin:$PATH STREAMLIT_SERVER_PORT=8501
EXPOSE 8501
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["python", "-m", "stridelens.viz.ui.runtime.health"]
CMD ["stridelens", "serve", "--headless", "--host", "0.0.0.0"]
