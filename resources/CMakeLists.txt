# The programs find these in ../share/layerscope, in the build folder as when they are installed.
file(GLOB_RECURSE helper CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" python/*.py python/*.txt
     python/*.sh cards/*.json)
foreach(name IN LISTS helper ITEMS sample.pt sample.pt2 calibration.pt)
    configure_file("${name}" "${PROJECT_BINARY_DIR}/share/layerscope/${name}" COPYONLY)
endforeach()

install(DIRECTORY "${PROJECT_BINARY_DIR}/share/layerscope" DESTINATION share)
set(id desktop/org.layerscope.Layerscope)
install(FILES ${id}.desktop DESTINATION share/applications)
install(FILES ${id}.metainfo.xml DESTINATION share/metainfo)
install(FILES ${id}.xml DESTINATION share/mime/packages)
install(FILES ${id}.svg DESTINATION share/icons/hicolor/scalable/apps)
install(FILES desktop/layerscope.1 DESTINATION share/man/man1)
install(FILES desktop/layerscope.1 DESTINATION share/man/man1 RENAME layerscope-cli.1)
install(FILES ../README.md ../LICENSE DESTINATION share/doc/layerscope)
install(DIRECTORY ../docs DESTINATION share/doc/layerscope)
