# The translator. Its tests call it directly.
noinst_LTLIBRARIES += upcc/libtranslator.la
upcc_libtranslator_la_SOURCES = \
	upcc/arena.c upcc/arena.h \
	upcc/constant.c \
	upcc/cursor.c \
	upcc/diagnostics.c upcc/diagnostics.h \
	upcc/edit.c upcc/edit.h \
	upcc/expression.c upcc/expression.h \
	upcc/forall.c upcc/forall.h \
	upcc/forall_analysis.c \
	upcc/layout.c upcc/layout.h \
	upcc/lexer.c upcc/token.h \
	upcc/literals.c \
	upcc/lower.h \
	upcc/lower_access.c \
	upcc/lower_declaration.c \
	upcc/lower_expression.c \
	upcc/lower_static.c \
	upcc/names.c \
	upcc/operators.c \
	upcc/parse_declaration.c \
	upcc/parse_declarator.c \
	upcc/parse_expression.c \
	upcc/parse_initializer.c \
	upcc/parse_primary.c \
	upcc/parse_qualifiers.c \
	upcc/parse_specifiers.c \
	upcc/parse_statement.c \
	upcc/parse_tagged.c \
	upcc/parser.h \
	upcc/scope.c upcc/scope.h \
	upcc/spell.c upcc/spell.h \
	upcc/translate.c upcc/translate.h \
	upcc/type.c upcc/type.h

bin_PROGRAMS += upcc/upcc
upcc_upcc_SOURCES = \
	upcc/driver/arguments.c upcc/driver/arguments.h \
	upcc/driver/main.c \
	upcc/driver/steps.c upcc/driver/steps.h \
	upcc/driver/units.c upcc/driver/units.h \
	upcc/driver/words.c upcc/driver/words.h
upcc_upcc_LDADD = upcc/libtranslator.la libfsp.la
