name: creatura
arch: ${GOARCH}
version: ${VERSION}
section: devel
maintainer: The creatura authors
description: See which coding agents work on what, across your computers
recommends: [git]
scripts:
  preremove: preremove
umask: 0o022
contents:
  - {src: creatura, dst: /usr/bin/creatura}
  - {src: man/*, dst: /usr/share/man/man1}
  - {src: completions/creatura.bash, dst: /usr/share/bash-completion/completions/creatura}
  - {src: completions/creatura.fish, dst: /usr/share/fish/vendor_completions.d/creatura.fish}
  - {src: completions/creatura.zsh, dst: /usr/share/zsh/vendor-completions/_creatura, packager: deb}
  - {src: completions/creatura.zsh, dst: /usr/share/zsh/site-functions/_creatura, packager: rpm}
  - {src: README.md, dst: /usr/share/doc/creatura/}
  - {src: CHANGELOG.md, dst: /usr/share/doc/creatura/}
  - {src: LICENSE.gitleaks, dst: /usr/share/doc/creatura/}
  - {src: docs, dst: /usr/share/doc/creatura/docs, type: tree}
