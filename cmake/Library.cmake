# layerscope_library(FOLDER) makes the static library layerscope_FOLDER from all sources in and below that folder.
#
# The files of one folder are compiled as one unit, because the headers of LibTorch, Qt and the JSON library take most of
# a file's time. So a name in an anonymous namespace must be unique in its folder.
option(LAYERSCOPE_UNITY "Compile the files of each folder together" ON)

function(layerscope_library folder)
    cmake_parse_arguments(PARSE_ARGV 1 given "" "NAME" "")
    if(NOT given_NAME)
        set(given_NAME ${folder})
    endif()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/*.h")
    foreach(source IN LISTS sources)
        cmake_path(GET source PARENT_PATH parent)
        cmake_path(GET parent FILENAME group)
        set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
    endforeach()
    add_library(layerscope_${given_NAME} STATIC ${sources})
    set_target_properties(layerscope_${given_NAME} PROPERTIES UNITY_BUILD ${LAYERSCOPE_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()
