// Highlights a cell that begins with %%cuda, or one of its kin, as C++, and shows the error that has ended Run All.
// It imports nothing, so it needs no build.
// Browsers keep this file for good: when you change it, raise the number in its name, and in package.json.
(() => {
  const CPP = "text/x-c++src";

  function follow(panel) {
    const config = JSON.parse(document.getElementById("jupyter-config-data").textContent);
    const magics = new RegExp(`^\\s*%%(${config.opbookMagics?.join("|") ?? "(?!)"})\\b`);
    const notebook = panel.content;
    const watched = new WeakSet();
    const mark = (cell) => {
      if (magics.test(cell.sharedModel.getSource())) cell.mimeType = CPP;
      else if (cell.mimeType === CPP) cell.mimeType = notebook.codeMimetype;
    };
    const markAll = () => {
      for (const cell of notebook.model?.cells ?? []) {
        if (cell.type !== "code" || watched.has(cell)) continue;
        watched.add(cell);
        mark(cell);
        cell.contentChanged.connect(mark);
        cell.mimeTypeChanged.connect(mark); // JupyterLab resets it when the kernel starts
      }
    };
    notebook.modelContentChanged.connect(markAll);
    markAll();
  }

  // JupyterLab moves to the last cell, wherever the run has stopped.
  async function showFirstError(notebook, run) {
    await Promise.allSettled([run]);
    const index = notebook.widgets.findIndex((cell) => cell.model.outputs?.toJSON().some((o) => o.output_type === "error"));
    if (index < 0) return;
    notebook.activeCellIndex = index;
    await notebook.scrollToItem(index, "end");
  }

  const plugin = {
    id: "opbook:cpp-cells",
    autoStart: true,
    activate(app) {
      const widgetExtension = {
        createNew(panel, context) {
          context.ready.then(() => follow(panel));
        },
      };
      app.docRegistry.addWidgetExtension("Notebook", widgetExtension);
      app.commands.commandExecuted.connect((_, { id, result }) => {
        const notebook = app.shell.currentWidget?.content;
        if (/^notebook:(run-all-cells|restart-run-all)$/.test(id) && notebook?.widgets) showFirstError(notebook, result);
      });
    },
  };

  // What JupyterLab expects of a prebuilt extension: a container that hands out its modules.
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB.opbook = { init() {}, get: async () => () => ({ __esModule: true, default: plugin }) };
})();
