name: evenkeel
description: Keeps an Apache Kafka cluster balanced.
maintainer: The Evenkeel maintainers
license: Apache-2.0
section: admin
arch: ${ARCH}
version: ${VERSION}
scripts:
  preinstall: deploy/packages/preinstall.sh
overrides:
  deb: {depends: [passwd]}
  rpm: {depends: [shadow-utils]}
contents:
  - {src: "${STAGE}/evenkeel", dst: /usr/bin/evenkeel, expand: true}
  - {src: deploy/systemd/*.service, dst: /usr/lib/systemd/system/}
  # It may come to hold a webhook's URL.
  - {src: deploy/packages/evenkeel.yaml, dst: /etc/evenkeel/evenkeel.yaml, type: config|noreplace, file_info: {mode: 0640, group: evenkeel}}
  - {src: deploy/packages/sidecar.env, dst: /etc/evenkeel/sidecar.env, type: config|noreplace}
  - {src: LICENSE, dst: /usr/share/doc/evenkeel/LICENSE}
  - {src: docs/*.md, dst: /usr/share/doc/evenkeel/}
