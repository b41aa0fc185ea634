# From the repository's root: docker build -f deploy/Dockerfile -t evenkeel .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build && mkdir /data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/evenkeel /usr/bin/evenkeel
COPY --from=build --chown=65532:65532 /data /var/lib/evenkeel
COPY --from=build --chown=65532:65532 /data /tmp
USER 65532:65532
EXPOSE 9290
ENTRYPOINT ["/usr/bin/evenkeel"]
