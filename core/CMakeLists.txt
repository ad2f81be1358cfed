# One library for each folder. .ci/includes.py says which may include which.
layerscope_library(base)
target_link_libraries(layerscope_base PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

layerscope_library(platform)
target_link_libraries(layerscope_platform PUBLIC layerscope_base PRIVATE ${CMAKE_DL_LIBS})

layerscope_library(model)
target_link_libraries(layerscope_model PUBLIC layerscope_platform PRIVATE fmt::fmt)

layerscope_library(protocol)
target_link_libraries(layerscope_protocol PUBLIC layerscope_model PRIVATE nlohmann_json::nlohmann_json)

layerscope_library(formats)
target_link_libraries(layerscope_formats PUBLIC layerscope_model
                                         PRIVATE fmt::fmt nlohmann_json::nlohmann_json PkgConfig::libzip)

layerscope_library(analysis)
target_link_libraries(layerscope_analysis PUBLIC layerscope_protocol PRIVATE fmt::fmt)

if(NOT LAYERSCOPE_WORKER_ONLY)
    layerscope_library(imports)
    target_link_libraries(layerscope_imports PUBLIC layerscope_formats Qt6::Core
                                             PRIVATE fmt::fmt nlohmann_json::nlohmann_json "${LIBCSV}" simdjson::simdjson ZLIB::ZLIB)
    target_include_directories(layerscope_imports SYSTEM PRIVATE "${PROTOZERO}")
    # The collector masks secrets too, and both go by the one file.
    set(patterns "${PROJECT_SOURCE_DIR}/resources/python/layerscope/collector/secrets.txt")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${patterns}")
    file(READ "${patterns}" patterns)
    file(CONFIGURE OUTPUT generated/secret_patterns.inc CONTENT [[R"patterns(@patterns@)patterns"]] @ONLY)
    target_include_directories(layerscope_imports PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
endif()
if(LAYERSCOPE_FUZZ)
    return()
endif()

# No fmt here: LibTorch's include folder holds another version of it.
layerscope_library(engine)
target_link_libraries(layerscope_engine PUBLIC layerscope_protocol layerscope_formats PRIVATE LibTorch::LibTorch)
if(LAYERSCOPE_WORKER_ONLY)
    return()
endif()

layerscope_library(report)
target_link_libraries(layerscope_report PUBLIC layerscope_analysis nlohmann_json::nlohmann_json PRIVATE fmt::fmt)

layerscope_library(store)
target_link_libraries(layerscope_store PUBLIC layerscope_protocol layerscope_imports
                                       PRIVATE fmt::fmt nlohmann_json::nlohmann_json Qt6::Core ZLIB::ZLIB)

layerscope_library(jobs)
target_link_libraries(layerscope_jobs PUBLIC layerscope_formats layerscope_analysis layerscope_store Qt6::Core
                                      PRIVATE nlohmann_json::nlohmann_json PkgConfig::libzip)
target_compile_definitions(layerscope_jobs PRIVATE LIBTORCH_VERSION="${LibTorch_VERSION}")

layerscope_library(workspace)
target_link_libraries(layerscope_workspace PUBLIC layerscope_imports layerscope_jobs layerscope_report
                                           PRIVATE nlohmann_json::nlohmann_json)

set_target_properties(layerscope_jobs layerscope_workspace PROPERTIES AUTOMOC ON)
