# The HTML page's markup, style and script are joined into one text, which rep embeds.
.PHONY: lint-page

ifneq ($(filter test test-sanitized bench,$(MAKECMDGOALS)),)
PACKAGES += chromium fonts-dejavu-core
endif
ifneq ($(filter lint,$(MAKECMDGOALS)),)
PACKAGES += eslint
endif

PAGE_ASSETS = report/page/assets
PAGE_SCRIPTS = $(patsubst %,$(PAGE_ASSETS)/%.js,text data timeline curves flame tables main)

$(BUILD)/page_shell.html: $(PAGE_ASSETS)/page.html $(PAGE_ASSETS)/page.css $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	cat $(PAGE_SCRIPTS) | sed -e '/^<style>$$/r $(PAGE_ASSETS)/page.css' \
		-e '/^<script>$$/r /dev/stdin' $< >$@

$(BUILD)/page_shell.inc: $(BUILD)/page_shell.html
	od -An -v -tu1 $< | sed 's/[0-9]\+/&,/g' >$@

$(BUILD)/obj/report/page/page.o $(BUILD)/tidy/report/page/page.c.ok: $(BUILD)/page_shell.inc

# Debian's eslint keeps its modules where only Debian's own node looks by itself.
lint-page: | $(AFTER_DEPS)
	NODE_PATH=/usr/share/nodejs eslint --format unix --max-warnings 0 $(PAGE_SCRIPTS)

lint: lint-page

# Writes traces whose every figure is known, for the tests of the page, the diff and the summary.
$(BUILD)/write_trace: $(BUILD)/obj/tests/page/write_trace.o $(BUILD)/libshared.a
	$(LINK) $^ $(LIBRARIES)

test-programs bench: $(BUILD)/write_trace
