# The translator. Its tests call it directly.
noinst_LTLIBRARIES += upcc/libtranslator.la
upcc_libtranslator_la_SOURCES = \
	upcc/arena.c upcc/arena.h \
	upcc/diagnostics.c upcc/diagnostics.h \
	upcc/dialect.c upcc/dialect.h \
	upcc/translate.c upcc/translate.h \
	upcc/lex/lexer.c \
	upcc/lex/names.c \
	upcc/lex/openmp.c upcc/lex/openmp.h \
	upcc/lex/token.h \
	upcc/loops/accessor.c upcc/loops/accessor.h \
	upcc/loops/counting.c upcc/loops/counting.h \
	upcc/loops/effects.c upcc/loops/effects.h \
	upcc/loops/index.c upcc/loops/index.h \
	upcc/loops/inlining.c upcc/loops/inlining.h \
	upcc/loops/loop.c upcc/loops/loop.h \
	upcc/loops/pieces.c upcc/loops/pieces.h \
	upcc/loops/place.c upcc/loops/place.h \
	upcc/loops/preamble.c upcc/loops/preamble.h \
	upcc/loops/sum.c upcc/loops/sum.h \
	upcc/loops/survey.c upcc/loops/survey.h \
	upcc/lower/access.c \
	upcc/lower/declaration.c \
	upcc/lower/edit.c upcc/lower/edit.h \
	upcc/lower/expression.c \
	upcc/lower/forall.c upcc/lower/forall.h \
	upcc/lower/forall_analysis.c \
	upcc/lower/inline.c \
	upcc/lower/lower.h \
	upcc/lower/static.c \
	upcc/parse/cursor.c \
	upcc/parse/declaration.c \
	upcc/parse/declarator.c \
	upcc/parse/expression.c \
	upcc/parse/initializer.c \
	upcc/parse/parser.h \
	upcc/parse/primary.c \
	upcc/parse/qualifiers.c \
	upcc/parse/recovery.c \
	upcc/parse/specifiers.c \
	upcc/parse/statement.c \
	upcc/parse/tagged.c \
	upcc/sema/constant.c \
	upcc/sema/expression.c upcc/sema/expression.h \
	upcc/sema/layout.c upcc/sema/layout.h \
	upcc/sema/literals.c \
	upcc/sema/operators.c \
	upcc/sema/scope.c upcc/sema/scope.h \
	upcc/sema/spell.c upcc/sema/spell.h \
	upcc/sema/target.c upcc/sema/target.h \
	upcc/sema/type.c upcc/sema/type.h \
	upcc/strips/copy.c upcc/strips/copy.h \
	upcc/strips/owners.c upcc/strips/owners.h \
	upcc/strips/strips.c upcc/strips/strips.h \
	upcc/strips/views.c upcc/strips/views.h \
	upcc/strips/window.h \
	upcc/strips/windows.c upcc/strips/windows.h \
	upcc/strips/writes.c upcc/strips/writes.h

bin_PROGRAMS += upcc/upcc
upcc_upcc_SOURCES = \
	upcc/driver/arguments.c upcc/driver/arguments.h \
	upcc/driver/error.c upcc/driver/error.h \
	upcc/driver/file.c upcc/driver/file.h \
	upcc/driver/foreign.c upcc/driver/foreign.h \
	upcc/driver/main.c \
	upcc/driver/steps.c upcc/driver/steps.h \
	upcc/driver/units.c upcc/driver/units.h \
	upcc/driver/words.c upcc/driver/words.h
upcc_upcc_LDADD = upcc/libtranslator.la libfsp.la

EXTRA_DIST += upcc/public
