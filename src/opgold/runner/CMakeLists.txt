# The one build of the runner, for Linux, ARM64, the NDK and Apple.
cmake_minimum_required(VERSION 3.18)
project(opgold_runner C)

set(ONNXRUNTIME_HEADERS "" CACHE PATH "The folder that holds onnxruntime_c_api.h")
set(ONNXRUNTIME_LINKED "" CACHE FILEPATH "An ONNX Runtime library to link; without it, the request names one to open")
option(OPGOLD_SANITISE "Build with the address and undefined-behaviour sanitisers" OFF)

if(NOT EXISTS "${ONNXRUNTIME_HEADERS}/onnxruntime_c_api.h")
  message(FATAL_ERROR "Set ONNXRUNTIME_HEADERS to the folder that holds onnxruntime_c_api.h.")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow)
if(OPGOLD_SANITISE)
  add_compile_options(-Werror -g -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(ANDROID)
  add_link_options(-Wl,-z,max-page-size=16384)  # for devices with 16 kB pages; NDKs before r28 assume 4 kB
endif()

# Everything but main(), so that an app can bring its own.
add_library(opgold_runner STATIC
  measure.c nnapi.c providers.c reply.c request.c runner.c runtime.c session.c values.c watch.c)
target_compile_definitions(opgold_runner PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
target_include_directories(opgold_runner SYSTEM PRIVATE "${ONNXRUNTIME_HEADERS}")
target_include_directories(opgold_runner INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(opgold_runner PUBLIC ${CMAKE_DL_LIBS})
if(ONNXRUNTIME_LINKED)
  target_compile_definitions(opgold_runner PRIVATE OPGOLD_LINKED)
  target_link_libraries(opgold_runner PUBLIC "${ONNXRUNTIME_LINKED}")
  if(APPLE)
    target_link_libraries(opgold_runner PUBLIC c++ "-framework Foundation" "-framework CoreML" "-framework Network")
  endif()
endif()

add_executable(opgold-runner main.c)
target_link_libraries(opgold-runner PRIVATE opgold_runner)
set_target_properties(opgold-runner PROPERTIES MACOSX_BUNDLE OFF)
