# PythonQt's core, GUI and UI-tools wrappers as one library that an ordinary Python can load.
cmake_minimum_required(VERSION 3.18)
project(pythonqt_host CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(Qt5 REQUIRED Core Gui Widgets PrintSupport UiTools)
find_package(Python3 REQUIRED Interpreter Development.Module)

file(GLOB sources ${PYTHONQT}/src/*.cpp)
set(headers ${PYTHONQT}/src/PythonQt.h ${PYTHONQT}/src/PythonQtStdDecorators.h ${PYTHONQT}/src/PythonQtSignalReceiver.h)
foreach(part core_builtin gui_builtin core gui uitools)
  file(GLOB part_sources ${PYTHONQT}/generated_cpp_515/com_trolltech_qt_${part}/*.cpp)
  file(GLOB part_headers ${PYTHONQT}/generated_cpp_515/com_trolltech_qt_${part}/*.h)
  list(APPEND sources ${part_sources})
  list(APPEND headers ${part_headers})
endforeach()

add_library(pythonqt_host SHARED start.cpp ${sources})
target_include_directories(pythonqt_host PRIVATE ${PYTHONQT}/src ${Qt5Core_PRIVATE_INCLUDE_DIRS})
target_compile_definitions(pythonqt_host PRIVATE PYTHONQT_EXPORTS PYTHONQT_SUPPORT_NAME_PROPERTY PYTHONQT_CATCH_ALL_EXCEPTIONS)
target_compile_options(pythonqt_host PRIVATE -O0 -w)  # the tests need it built quickly, not fast
target_link_libraries(pythonqt_host Qt5::Widgets Qt5::PrintSupport Qt5::UiTools Python3::Module)
qt5_wrap_cpp(meta_objects ${headers} TARGET pythonqt_host)
target_sources(pythonqt_host PRIVATE ${meta_objects})
