#include <PythonQt.h>
#include <QApplication>

void PythonQt_init_QtCore(PyObject*);
void PythonQt_init_QtGui(PyObject*);
void PythonQt_init_QtUiTools(PyObject*);

// Called through ctypes, in an interpreter that is already running.
extern "C" void start_pythonqt()
{
  static char name[] = "host";
  static char* arguments[] = {name, nullptr};
  static int count = 1;
  new QApplication(count, arguments);
  PythonQt::init(PythonQt::PythonAlreadyInitialized);
  PythonQt_init_QtCore(nullptr);
  PythonQt_init_QtGui(nullptr);
  PythonQt_init_QtUiTools(nullptr);
}
