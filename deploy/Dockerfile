# From the repository's root: docker build -f deploy/Dockerfile -t localhost/assay:0.1.0 .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=0.1.0
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/assay ./cmd/assay

# The binary has the time zones, and needs only the CA certificates beside it.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/assay /usr/local/bin/assay
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/assay"]
