# berth_embed_dashboard(TARGET) builds server/web/ and the system's Chart.js into TARGET.

function(berth_embed_dashboard target)
    set(web "${PROJECT_SOURCE_DIR}/server/web")
    file(GLOB files CONFIGURE_DEPENDS "${web}/*.css" "${web}/*.html" "${web}/*.js" "${web}/*.svg")

    find_file(BERTH_CHART_JS NAMES chart.min.js PATHS /usr/share/javascript/chart.js
              DOC "The minified UMD build of Chart.js 3")
    if(EXISTS "${BERTH_CHART_JS}")
        file(STRINGS "${BERTH_CHART_JS}" banner LIMIT_INPUT 200 REGEX "Chart\\.js v3\\.")
    endif()
    if(banner)
        configure_file("${BERTH_CHART_JS}" chart.min.js COPYONLY)
        list(APPEND files "${CMAKE_CURRENT_BINARY_DIR}/chart.min.js")
    else()
        message(WARNING "The dashboard will draw no plots: install Chart.js 3 (libjs-chart.js), "
                        "or name its chart.min.js with -DBERTH_CHART_JS=FILE")
    endif()
    berth_embed(${target} web_files ${files})
endfunction()
