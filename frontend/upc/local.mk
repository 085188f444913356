include_HEADERS += include/farspan_upc_abi.h include/upc.h include/upc_relaxed.h \
	include/upc_strict.h include/upc_types.h
