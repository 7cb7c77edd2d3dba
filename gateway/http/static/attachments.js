// Recordings and pictures that go with the request. They are too large for the browser's storage, so they stay
// out of the editor, its undo and “My requests”.

import { byId, el, fill } from "./dom.js";
import { count } from "./figures.js";
import { Problems, mark, unmark } from "./problems.js";

const FIELDS = { audio: "audio", image: "images" };

export class Attachments {
  // Each has a `name`, a `size`, the request's `field`, and the promise of its data `url`.
  #files = [];
  #recorder;
  #recorded;
  #recordings = 0;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    byId("attach").onclick = () => byId("attach-input").click();
    byId("attach-input").onchange = ({ target }) => {
      for (const file of target.files) this.#add(file);
      // Or choosing the same file again would be no change.
      target.value = "";
    };
    // Browsers give no microphone to plain HTTP beyond localhost.
    byId("record").hidden = !navigator.mediaDevices;
    byId("record").onclick = () => (this.#recorder ? this.stopRecording() : this.#record());
  }

  /** Resolves once what was said is among the files. */
  async stopRecording() {
    this.#recorder?.stop();
    await this.#recorded;
  }

  /** A copy of the request, with these after any files of its own. Throws Problems. */
  async addTo(request) {
    const whole = new Map(request);
    for (const { name, field, url } of [...this.#files]) {
      const data = await url;
      if (!data) throw new Problems([{ control: byId("attach"), message: `“${name}” can't be read. Add it again.` }]);
      whole.set(field, [whole.get(field) ?? [], data].flat());
    }
    return whole;
  }

  /** Gives a problem its `control`, if it is about one of these. `own` gives a field that the editor holds. */
  locate(problem, own) {
    const [field, index] = problem.path ?? [];
    const files = this.#files.filter((file) => file.field === field);
    const place = index - (own(field)?.length ?? 0);
    if (!files.length || place < 0) return undefined;
    const named = files[place] ? `“${files[place].name}”: ` : "";
    return { control: byId("attach"), message: named + problem.message };
  }

  #add(file) {
    const kind = file.type.startsWith("image/") ? "image" : "audio";
    this.#files.push({ name: file.name, size: file.size, field: FIELDS[kind], url: dataUrl(file, kind) });
    this.#changed();
  }

  #remove(file) {
    this.#files = this.#files.filter((one) => one !== file);
    this.#changed();
    byId("attach").focus({ preventScroll: true });
  }

  async #record() {
    let stream;
    try {
      stream = await navigator.mediaDevices.getUserMedia({ audio: true });
    } catch {
      unmark(byId("attachments"));
      return mark(byId("record"), "There is no microphone, or this page may not use it. Add a file instead.");
    }
    const release = () => stream.getTracks().forEach((track) => track.stop());
    // The button may have been pressed again while the browser asked for leave.
    if (this.#recorder) return release();
    const recorder = (this.#recorder = new MediaRecorder(stream));
    this.#recorded = new Promise((done) => {
      recorder.ondataavailable = ({ data }) => {
        release();
        this.#recorder = undefined;
        this.#add(new File([data], `Recording ${++this.#recordings}`));
        done();
      };
    });
    recorder.start();
    this.#changed();
  }

  #changed() {
    unmark(byId("attachments"));
    byId("record").textContent = this.#recorder ? "Stop recording" : "Record";
    byId("record").classList.toggle("recording", Boolean(this.#recorder));
    const item = (file) => {
      const label = `Remove ${file.name}`;
      return el(
        "li",
        {},
        el("bdi", {}, file.name),
        el("span", { class: "source" }, `${count(Math.ceil(file.size / 1000))} kB`),
        el("button", { class: "remove", "aria-label": label, title: label, onclick: () => this.#remove(file) }, "×"),
      );
    };
    fill(byId("attached"), this.#files.map(item));
    this.#onChange();
  }
}

/** Null if it can't be read. The gateway goes by the bytes, so the type need only give the kind. */
function dataUrl(file, kind) {
  return new Promise((done) => {
    const reader = new FileReader();
    reader.onloadend = () => done(reader.result);
    reader.readAsDataURL(new Blob([file], { type: `${kind}/unknown` }));
  });
}
