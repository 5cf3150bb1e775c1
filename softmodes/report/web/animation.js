// The animation's controls. The browser itself moves the backbones, so they also swing without a script.
const swing = document.getElementById("swing");
if (swing) {
  const pause = document.getElementById("pause");
  const slider = document.getElementById("time");
  const clock = document.getElementById("clock");
  // The slider counts frames. A period takes `seconds` on screen, and `period` seconds in the robot.
  const frames = Number(slider.dataset.frames);
  const seconds = Number(slider.dataset.seconds);
  const period = Number(slider.dataset.period);
  const decimals = Math.max(0, 2 - Math.floor(Math.log10(period)));
  let request;

  const showTime = () => {
    const periods = slider.valueAsNumber / frames;
    clock.textContent = `t = ${(periods * period).toFixed(decimals)} s, ${periods.toFixed(2)} periods`;
    slider.setAttribute("aria-valuetext", clock.textContent);
  };
  const seek = frame => {
    slider.value = frame;
    swing.setCurrentTime(frame / frames * seconds);
    showTime();
  };
  const follow = () => {
    const frame = Math.round(swing.getCurrentTime() / seconds * frames);
    if (frame > Number(slider.max)) {
      seek(0);
    } else {
      slider.value = frame;
      showTime();
    }
    request = requestAnimationFrame(follow);
  };
  const hold = () => {
    cancelAnimationFrame(request);
    swing.pauseAnimations();
    seek(slider.valueAsNumber);
    pause.textContent = "Play";
  };
  const play = () => {
    swing.unpauseAnimations();
    pause.textContent = "Pause";
    follow();
  };

  pause.onclick = () => swing.animationsPaused() ? play() : hold();
  slider.oninput = hold;
  document.getElementById("restart").onclick = () => seek(0);
  for (const box of document.querySelectorAll("#shown input")) {
    box.disabled = false;
    box.onchange = () => document.getElementById(box.value).toggleAttribute("hidden", !box.checked);
  }
  document.getElementById("player").hidden = false;
  // A page that is printed shows the release, where the models differ most plainly.
  addEventListener("beforeprint", () => swing.animationsPaused() || seek(0));
  matchMedia("(prefers-reduced-motion: reduce)").matches ? hold() : play();
}
