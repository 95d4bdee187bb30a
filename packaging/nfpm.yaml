# The .deb and .rpm packages. packaging/build fills dist/stage, and sets the variables.
name: grove
version: ${VERSION}
arch: ${ARCH}
section: admin
maintainer: ${MAINTAINER}
description: |
  peer-to-peer compute grid
  Grove turns the machines that you already have into one batch computer.
  This package has the command, and a systemd service for a node that the users of the group grove share.
contents:
  - { src: "${PROGRAM}", dst: /usr/bin/grove, expand: true }
  - { src: configs/systemd/grove.service, dst: /usr/lib/systemd/system/grove.service, file_info: { mode: 0644 } }
  - { src: dist/stage/grove.1.gz, dst: /usr/share/man/man1/grove.1.gz }
  - { src: dist/stage/common/completions/grove.bash, dst: /usr/share/bash-completion/completions/grove }
  - { src: dist/stage/common/completions/grove.fish, dst: /usr/share/fish/vendor_completions.d/grove.fish }
  - { src: dist/stage/common/completions/_grove, dst: /usr/share/zsh/vendor-completions/_grove, packager: deb }
  - { src: dist/stage/common/completions/_grove, dst: /usr/share/zsh/site-functions/_grove, packager: rpm }
  - { dst: /usr/share/doc/grove, type: dir }
  - { src: dist/stage/common/README.md, dst: /usr/share/doc/grove/README.md }
  - { src: dist/stage/common/CHANGELOG.md, dst: /usr/share/doc/grove/CHANGELOG.md }
  - { src: dist/stage/common/docs, dst: /usr/share/doc/grove/docs, type: tree }
  - { src: dist/stage/common/configs, dst: /usr/share/doc/grove/configs, type: tree }
scripts:
  postinstall: packaging/postinstall
  preremove: packaging/preremove
  postremove: packaging/postremove
overrides:
  deb:
    depends: [passwd]
  rpm:
    depends: [/usr/sbin/useradd]
