# Finds the three libraries that every build needs: on the system, or in the kit that `tests/gpu/check --pack` makes.
set(LAYERSCOPE_KIT "" CACHE PATH "Folder with include/ and lib/ of fmt, nlohmann-json and libzip")

if(NOT LAYERSCOPE_KIT)
    find_package(fmt REQUIRED)
    find_package(nlohmann_json REQUIRED)
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
    return()
endif()

foreach(library IN ITEMS fmt::fmt nlohmann_json::nlohmann_json PkgConfig::libzip)
    add_library(${library} INTERFACE IMPORTED)
    target_include_directories(${library} INTERFACE "${LAYERSCOPE_KIT}/include")
endforeach()
target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
# An RPATH, unlike a RUNPATH, also serves the libraries that libzip needs.
target_link_libraries(PkgConfig::libzip INTERFACE "${LAYERSCOPE_KIT}/lib/libzip.so" -Wl,--disable-new-dtags)
