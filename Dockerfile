# Any Debian 12 file system will do; hack/base makes one where none can be pulled.
ARG BASE=debian:12-slim

FROM ${BASE} AS builder
WORKDIR /src
COPY hack/common.sh hack/setup hack/
RUN hack/setup build image
COPY . .
ARG JOBS
RUN hack/build && hack/rootfs build/swarmctl /rootfs

# hack/image builds this stage alone, around a binary that was compiled outside Docker.
FROM scratch
COPY --from=builder /rootfs /
ENV PATH=/usr/bin
USER 65532:65532
EXPOSE 9876
HEALTHCHECK --interval=5s --timeout=5s --start-period=10s --retries=4 CMD ["swarmctl", "healthcheck"]
ENTRYPOINT ["swarmctl"]
