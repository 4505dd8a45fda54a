# `make install` honours PREFIX and DESTDIR. NAME_PREFIX goes before the names of the tools, their
# manual pages and their completions, for a system where `rec` and `rep` are taken.
.PHONY: install uninstall deb dist

PREFIX ?= /usr/local
NAME_PREFIX ?=
ZSH_COMPLETIONS ?= share/zsh/site-functions
VERSION := $(shell sed -n 's/.*RECREP_VERSION "\(.*\)"/\1/p' common/version.h)
ROOT = $(DESTDIR)$(PREFIX)

ifneq ($(filter deb,$(MAKECMDGOALS)),)
PACKAGES += dpkg-dev
endif
ifneq ($(filter test test-sanitized,$(MAKECMDGOALS)),)
PACKAGES += dpkg-dev git man-db zsh
endif

install: all
	set -e; for tool in rec rep; do \
		name=$(NAME_PREFIX)$$tool; \
		install -D $(BUILD)/$$tool "$(ROOT)/bin/$$name"; \
		packaging/manual-page $(BUILD)/$$tool $$name | \
			install -D -m 644 /dev/stdin "$(ROOT)/share/man/man1/$$name.1"; \
		sed "s/@NAME@/$$name/" packaging/completion.bash | \
			install -D -m 644 /dev/stdin "$(ROOT)/share/bash-completion/completions/$$name"; \
		sed "s/@NAME@/$$name/" packaging/completion.zsh | \
			install -D -m 644 /dev/stdin "$(ROOT)/$(ZSH_COMPLETIONS)/_$$name"; \
	done
	install -D -m 644 -t "$(ROOT)/share/doc/recrep" README.md CHANGELOG.md
	install -D -m 644 -t "$(ROOT)/share/doc/recrep/docs" docs/*

uninstall:
	for name in $(NAME_PREFIX)rec $(NAME_PREFIX)rep; do \
		rm -f "$(ROOT)/bin/$$name" "$(ROOT)/share/man/man1/$$name.1" \
			"$(ROOT)/share/bash-completion/completions/$$name" \
			"$(ROOT)/$(ZSH_COMPLETIONS)/_$$name"; \
	done
	rm -rf "$(ROOT)/share/doc/recrep"

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) -o all install DESTDIR=$(abspath $(BUILD))/deb/debian/recrep PREFIX=/usr \
		NAME_PREFIX=recrep- ZSH_COMPLETIONS=share/zsh/vendor-completions
	packaging/debian/build $(BUILD)/deb $(VERSION) $(abspath $(BUILD))

# The static recorders, for devices.
DIST = recrep-$(VERSION)-recorders
DIST_KINDS = static $(CROSS_ARCHES)

ifneq ($(filter dist,$(MAKECMDGOALS)),)
PACKAGES += libbz2-dev $(foreach arch,$(CROSS_ARCHES),$(CROSS_PACKAGES_$(arch)))
endif

dist: $(DIST_KINDS:%=$(BUILD)/%/rec)
	rm -rf $(BUILD)/$(DIST)
	install -D $(BUILD)/static/rec $(BUILD)/$(DIST)/$(shell uname -m)/rec
	$(foreach arch,$(CROSS_ARCHES),install -D $(BUILD)/$(arch)/rec $(BUILD)/$(DIST)/$(arch)/rec &&) true
	install -m 644 docs/devices.md $(BUILD)/$(DIST)/README.md
	tar -C $(BUILD) --owner=0 --group=0 -czf $(BUILD)/$(DIST).tar.gz $(DIST)
